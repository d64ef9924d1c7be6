#pragma once

// Steps that every rank takes together. All go over the tree, so none makes rank 0 talk to each
// rank in turn.

#include <algorithm>
#include <functional>
#include <iterator>

#include "cluster/messenger.hpp"
#include "cluster/tree.hpp"

namespace fabricmark {

/// An error that every rank has learnt of, so that all can leave MPI in order.
class AgreedError : public Error {
 public:
  using Error::Error;
};

Bytes broadcast_bytes(Messenger& messenger, Bytes from_root);

template <class T>
T broadcast(Messenger& messenger, const T& from_root) {
  return unpack<T>(broadcast_bytes(messenger, messenger.rank() == 0 ? pack(from_root) : Bytes()));
}

/// Reduces to rank 0 by `merge(T& into, T&& higher_ranks)`. Other ranks get only their subtree's
/// result.
template <class T, class Merge>
T reduce(Messenger& messenger, T value, Merge&& merge) {
  for (const Rank child : children_of(messenger.rank(), messenger.size())) {
    merge(value, unpack<T>(messenger.receive(child)));
  }
  if (messenger.rank() != 0) messenger.send(parent_of(messenger.rank()), pack(value));
  return value;
}

template <class T, class Merge>
T all_reduce(Messenger& messenger, T value, Merge&& merge) {
  return broadcast(messenger, reduce(messenger, std::move(value), merge));
}

/// Gathers every rank's items on rank 0, in rank order.
template <class T>
std::vector<T> gather(Messenger& messenger, std::vector<T> items) {
  return reduce(messenger, std::move(items), [](std::vector<T>& all, std::vector<T>&& more) {
    std::move(more.begin(), more.end(), std::back_inserter(all));
  });
}

bool any_rank(Messenger& messenger, bool mine);

/// Runs `step` here, and is a barrier. If it threw anywhere, throws the lowest such rank's error
/// as an AgreedError everywhere. `step` must not wait for other ranks' messages.
void agree(Messenger& messenger, const std::function<void()>& step);

/// Does as `agree`, for a step that only rank 0 takes. Its errors do not name the rank.
void agree_with_root(Messenger& messenger, const std::function<void()>& step);

/// Gives each rank the bytes that `produce` makes for it on rank 0. They come down in pieces of a
/// MiB, so a rank holds only its own and two pieces of others'.
Bytes scatter_bytes_in_pieces(Messenger& messenger, const std::function<Bytes(Rank)>& produce);

/// Passes every rank's rows to `consume` on rank 0, in rank order. They are joined into pieces on
/// the way up, so rank 0 takes a piece for each MiB and not for each rank, and no rank holds more
/// than two. `produce` appends one packed row, or returns false.
void gather_bytes_in_pieces(Messenger& messenger, const std::function<bool(Bytes&)>& produce,
                            const std::function<void(std::string_view)>& consume);

template <class Row, class Consume>
void gather_in_pieces(Messenger& messenger, const std::vector<Row>& rows, Consume&& consume) {
  auto next = rows.begin();
  std::vector<Row> arrived;
  gather_bytes_in_pieces(
      messenger,
      [&](Bytes& piece) {
        if (next == rows.end()) return false;
        wire::put(piece, *next++);
        return true;
      },
      [&](std::string_view piece) {
        arrived.clear();
        while (!piece.empty()) wire::get(piece, arrived.emplace_back());
        consume(arrived);
      });
}

}  // namespace fabricmark
