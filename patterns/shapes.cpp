#include "patterns/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <numeric>
#include "base/error.hpp"
#include "base/ranges.hpp"
#include "patterns/selection.hpp"

namespace fabricmark {
namespace {

class FullMesh final : public Pattern {
 public:
  explicit FullMesh(Rank count) : ranks_(count) { std::iota(ranks_.begin(), ranks_.end(), 0); }
  std::span<const Rank> targets(Rank /*self*/) const override { return ranks_; }
  std::span<const Rank> sources(Rank /*self*/) const override { return ranks_; }
  bool is_full_mesh() const override { return true; }

 private:
  Ranks ranks_;
};

}  // namespace

std::unique_ptr<Pattern> lay_out_full_mesh(const PatternInput& input) {
  return std::make_unique<FullMesh>(input.table.size());
}

HostPairs::HostPairs(const EndpointTable& table)
    : table_(table), targets_by_host_(table.host_count()), sources_by_host_(table.host_count()) {}

void HostPairs::add(int from_host, int to_host) {
  targets_by_host_[from_host] = table_.ranks_on(to_host);
  sources_by_host_[to_host] = table_.ranks_on(from_host);
}

std::span<const Rank> HostPairs::targets(Rank self) const {
  return targets_by_host_[table_.host_of(self)];
}

std::span<const Rank> HostPairs::sources(Rank self) const {
  return sources_by_host_[table_.host_of(self)];
}

std::unique_ptr<Pattern> ring_of(const EndpointTable& table, const std::vector<int>& hosts) {
  auto neighbours = std::make_unique<HostPairs>(table);
  for (std::size_t i = 0; i < hosts.size(); ++i)
    neighbours->add(hosts[i], hosts[(i + 1) % hosts.size()]);
  return neighbours;
}

Star::Star(Rank root, Ranks leaves, Way way) : root_(root), leaves_(std::move(leaves)), way_(way) {
  std::sort(leaves_.begin(), leaves_.end());
}

std::span<const Rank> Star::targets(Rank self) const {
  return way_ == Way::inward ? root_of(self) : leaves_of(self);
}

std::span<const Rank> Star::sources(Rank self) const {
  return way_ == Way::inward ? leaves_of(self) : root_of(self);
}

std::span<const Rank> Star::leaves_of(Rank self) const {
  return {leaves_.data(), self == root_ ? leaves_.size() : 0};
}

std::span<const Rank> Star::root_of(Rank self) const {
  return {&root_, std::binary_search(leaves_.begin(), leaves_.end(), self) ? 1U : 0U};
}

Rank choose_root(const PatternInput& input, Star::Way way) {
  const auto& side = way == Star::Way::inward ? input.may_be_target : input.may_initiate;
  const auto& name = input.settings.root;
  if (name.empty()) {
    // An endpoint that was named as a leaf should stay one.
    const auto& leaves = way == Star::Way::inward ? input.may_initiate : input.may_be_target;
    std::vector<char> leaf_hosts(input.table.host_count());
    for (Rank rank = 0; rank < input.table.size(); ++rank) {
      if (leaves[rank] != 0) leaf_hosts[input.table.host_of(rank)] = 1;
    }
    for (Rank rank = 0; rank < input.table.size(); ++rank) {
      if (side[rank] != 0 && leaf_hosts[input.table.host_of(rank)] == 0) return rank;
    }
    return static_cast<Rank>(std::find(side.begin(), side.end(), 1) - side.begin());
  }
  return at_place(input.origins.of("root"), [&] {
    const auto ranks = Selector(input.table).select({name});
    if (ranks.empty()) throw InputError(name + " has no rank; choose another root");
    if (ranks.size() != 1) {
      throw InputError(
          fmt::format("\"{}\" is ranks {}; name one endpoint, as HOST:DEVICE or by rank", name,
                      fold_strided(ranks)));
    }
    if (side[ranks[0]] == 0) {
      throw InputError(fmt::format("\"{}\" is not in \"{}\"; add it there, or choose another root",
                                   name, way == Star::Way::inward ? "to" : "from"));
    }
    return ranks[0];
  });
}

Ranks possible_leaves(const PatternInput& input, Rank root, Star::Way way) {
  Ranks leaves;
  for (Rank rank = 0; rank < input.table.size(); ++rank) {
    if (way == Star::Way::inward ? input.permits(rank, root) : input.permits(root, rank)) {
      leaves.push_back(rank);
    }
  }
  return leaves;
}

}  // namespace fabricmark
