#pragma once

// This folder decides who sends to whom. A pattern answers for one rank at a time, so that no rank
// has to list the flows of the whole cluster.

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "model/workload_settings.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// What a pattern works from: its settings, and the endpoints that `from`, `to` and `host_slice`
/// leave.
struct PatternInput {
  PatternInput(const EndpointTable& whole, const Workload& workload, std::int64_t its_round = 0);

  bool permits(Rank src, Rank dst) const {
    return may_initiate[src] != 0 && may_be_target[dst] != 0 &&
           table.host_of(src) != table.host_of(dst) &&
           (cross_rails || table.rail_of(src) == table.rail_of(dst));
  }

  /// The generator is the same on every rank, and different for each round.
  Random random() const { return Random(seed_of({settings.seed, round})); }

  const EndpointTable& table;
  const PatternSettings& settings;
  const SettingOrigins& origins;
  bool cross_rails;
  std::int64_t round;
  // These have a flag for each rank.
  std::vector<char> may_initiate;
  std::vector<char> may_be_target;
  // These list, in rising order, the hosts that are in `from`, in `to`, and in either.
  std::vector<int> from_hosts;
  std::vector<int> to_hosts;
  std::vector<int> hosts;
};

/// Who sends to whom, as one rank sees it. Both answers are sorted, and mirror each other: b is
/// among a's targets exactly when a is among b's sources. FlowMap drops what the input does not
/// permit.
class Pattern {
 public:
  virtual ~Pattern() = default;
  virtual std::span<const Rank> targets(Rank self) const = 0;
  virtual std::span<const Rank> sources(Rank self) const = 0;
  /// Whether the pattern has checked its flows itself, so that FlowMap must drop none.
  virtual bool is_exact() const { return false; }
  /// Whether it offers every rank to every other, so that FlowMap can count without listing.
  virtual bool is_full_mesh() const { return false; }
};

/// The description of a pattern, and of the settings that it uses.
struct PatternKind {
  std::string_view name;
  Rails default_rails = Rails::same;
  bool has_root = false;
  bool has_senders = false;
  std::unique_ptr<Pattern> (*lay_out)(const PatternInput&) = nullptr;
  /// Returns how many windows it takes. It is null for a pattern that has no `rounds`.
  std::int64_t (*count_rounds)(const PatternInput&) = nullptr;
  bool has_list = false;
  /// Each operation goes to one of the initiator's flows, picked at random.
  bool scatters = false;
  bool has_schedule = false;
};

Strings pattern_names();
const PatternKind& pattern_kind(std::string_view name);

}  // namespace fabricmark
