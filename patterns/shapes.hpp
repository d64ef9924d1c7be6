#pragma once

// The shapes that several patterns share.

#include "patterns/pattern.hpp"

namespace fabricmark {

/// Every endpoint sends to every other.
std::unique_ptr<Pattern> lay_out_full_mesh(const PatternInput& input);

/// Each host sends to at most one host, and hears from at most one.
class HostPairs final : public Pattern {
 public:
  explicit HostPairs(const EndpointTable& table);
  void add(int from_host, int to_host);
  std::span<const Rank> targets(Rank self) const override;
  std::span<const Rank> sources(Rank self) const override;

 private:
  const EndpointTable& table_;
  std::vector<std::span<const Rank>> targets_by_host_;
  std::vector<std::span<const Rank>> sources_by_host_;
};

/// Each of `hosts` sends to the next, and the last to the first.
std::unique_ptr<Pattern> ring_of(const EndpointTable& table, const std::vector<int>& hosts);

/// Counts the rounds of a pattern that draws its flows anew in each round.
inline std::int64_t rounds_as_set(const PatternInput& input) {
  return input.settings.rounds.value_or(1);
}

/// One root and its leaves, with all flows towards the root or all away from it.
class Star final : public Pattern {
 public:
  enum class Way { inward, outward };
  Star(Rank root, Ranks leaves, Way way);
  std::span<const Rank> targets(Rank self) const override;
  std::span<const Rank> sources(Rank self) const override;

 private:
  std::span<const Rank> leaves_of(Rank self) const;
  std::span<const Rank> root_of(Rank self) const;

  Rank root_;
  Ranks leaves_;
  Way way_;
};

/// Returns the `root` setting, or else the lowest rank that may take the root's side, if possible
/// on a host without leaves.
Rank choose_root(const PatternInput& input, Star::Way way);

/// Returns every endpoint that the input lets talk to `root` in that way.
Ranks possible_leaves(const PatternInput& input, Rank root, Star::Way way);

}  // namespace fabricmark
