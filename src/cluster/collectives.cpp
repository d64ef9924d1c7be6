#include "cluster/collectives.hpp"

#include <fmt/core.h>

#include <utility>

namespace fabricmark {
namespace {

constexpr std::size_t full_piece = 1 << 20;

struct FirstError {
  std::int64_t ranks = 0;
  ExitStatus status{};
  std::string message;

  static auto members(auto& self) { return std::tie(self.ranks, self.status, self.message); }
};

void run_and_share_error(Messenger& messenger, const std::function<void()>& step,
                         const std::string& prefix) {
  FirstError first_error;
  try {
    step();
  } catch (const RankError&) {
    throw;
  } catch (const std::exception& error) {
    first_error = {1, status_of(error), prefix + error.what()};
  }
  first_error = all_reduce(messenger, first_error, [](FirstError& first, FirstError&& later) {
    later.ranks += first.ranks;
    if (first.ranks == 0) first = later;
    first.ranks = later.ranks;
  });
  if (first_error.ranks == 0) return;
  if (first_error.ranks > 1)
    first_error.message +=
        fmt::format(" ({} failed too)", counted(first_error.ranks - 1, "other rank"));
  throw AgreedError(first_error.status, first_error.message);
}

/// Keeps the bytes that are for this rank, and joins the others into pieces for its children.
class Distributor {
 public:
  explicit Distributor(Messenger& messenger)
      : messenger_(messenger), children_(children_of(messenger.rank(), messenger.size())) {}

  void add(Rank owner, std::string_view bytes) {
    if (owner == messenger_.rank()) {
      own_ += bytes;
      return;
    }
    const Rank child = *std::prev(std::ranges::upper_bound(children_, owner));
    while (!bytes.empty()) {
      if (child != child_ || piece_.size() >= full_piece) pass_on();
      child_ = child;
      const auto fitting = wire::take(bytes, std::min(bytes.size(), full_piece - piece_.size()));
      wire::put(piece_, Heading{owner, static_cast<std::uint32_t>(fitting.size())});
      piece_ += fitting;
    }
  }

  void add_piece(std::string_view piece) {
    while (!piece.empty()) {
      Heading heading;
      wire::get(piece, heading);
      add(heading.owner, wire::take(piece, heading.size));
    }
  }

  /// An empty piece tells a child that there are no more.
  Bytes finish() {
    pass_on();
    for (const Rank child : children_) messenger_.send(child, {});
    return std::move(own_);
  }

 private:
  struct Heading {
    Rank owner{};
    std::uint32_t size{};
  };

  void pass_on() {
    if (!piece_.empty()) messenger_.hand_over(child_, std::exchange(piece_, {}));
    messenger_.poll();
  }

  Messenger& messenger_;
  std::vector<Rank> children_;
  Rank child_ = 0;
  Bytes piece_;
  Bytes own_;
};

}  // namespace

Bytes broadcast_bytes(Messenger& messenger, Bytes from_root) {
  Bytes bytes =
      messenger.rank() == 0 ? std::move(from_root) : messenger.receive(parent_of(messenger.rank()));
  const auto children = children_of(messenger.rank(), messenger.size());
  std::for_each(children.rbegin(), children.rend(),
                [&](Rank child) { messenger.send(child, bytes); });
  return bytes;
}

bool any_rank(Messenger& messenger, bool mine) {
  return all_reduce(messenger, mine, [](bool& any, bool other) { any = any || other; });
}

void agree(Messenger& messenger, const std::function<void()>& step) {
  run_and_share_error(messenger, step, messenger.name(messenger.rank()) + ": ");
}

void agree_with_root(Messenger& messenger, const std::function<void()>& step) {
  run_and_share_error(
      messenger, messenger.rank() == 0 ? step : [] {}, "");
}

Bytes scatter_bytes_in_pieces(Messenger& messenger, const std::function<Bytes(Rank)>& produce) {
  Distributor distributor(messenger);
  if (messenger.rank() == 0) {
    // The largest subtree comes first, since it takes the longest to pass its pieces on.
    for (Rank rank = messenger.size() - 1; rank >= 0; --rank) distributor.add(rank, produce(rank));
  } else {
    const Rank parent = parent_of(messenger.rank());
    for (Bytes piece = messenger.receive(parent); !piece.empty(); piece = messenger.receive(parent))
      distributor.add_piece(piece);
  }
  return distributor.finish();
}

void gather_bytes_in_pieces(Messenger& messenger, const std::function<bool(Bytes&)>& produce,
                            const std::function<void(std::string_view)>& consume) {
  const Rank rank = messenger.rank();
  Bytes piece;
  const auto pass_on_from = [&](std::size_t size) {
    if (piece.size() < size) return;
    if (rank == 0) {
      consume(std::exchange(piece, {}));
    } else {
      messenger.hand_over(parent_of(rank), std::exchange(piece, {}));
    }
    messenger.poll();
  };
  while (produce(piece)) pass_on_from(full_piece);
  for (const Rank child : children_of(rank, messenger.size())) {
    for (Bytes more = messenger.receive(child); !more.empty(); more = messenger.receive(child)) {
      piece = piece.empty() ? std::move(more) : std::move(piece) + more;
      pass_on_from(full_piece);
    }
  }
  pass_on_from(1);
  if (rank != 0) messenger.send(parent_of(rank), {});
}

}  // namespace fabricmark
