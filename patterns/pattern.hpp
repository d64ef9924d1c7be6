#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "model/workload_settings.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// What a pattern is laid over: the part of the grid that `from`, `to` and `rails` leave.
struct Stage {
  Stage(const EndpointTable& whole, const Workload& laid, std::int64_t its_round = 0);

  bool permits(Rank src, Rank dst) const {
    return may_initiate[src] != 0 && may_be_target[dst] != 0 &&
           table.host_of(src) != table.host_of(dst) &&
           (cross_rails || table.rail_of(src) == table.rail_of(dst));
  }

  /// The same on every rank, and different for each round.
  Random random() const { return Random(seed_of({workload.settings.pattern.seed, round})); }

  const EndpointTable& table;
  const Workload& workload;
  bool cross_rails;
  std::int64_t round;
  // By rank.
  std::vector<char> may_initiate;
  std::vector<char> may_be_target;
  // Rising host numbers: those in `from`, in `to`, and in either.
  std::vector<int> from_hosts;
  std::vector<int> to_hosts;
  std::vector<int> hosts;
};

/// Who sends to whom, as one rank sees it. Both answers rise, and mirror each other: b is among
/// a's targets exactly when a is among b's sources. FlowMap drops what the stage does not permit.
class Pattern {
 public:
  virtual ~Pattern() = default;
  virtual std::span<const Rank> targets(Rank self) const = 0;
  virtual std::span<const Rank> sources(Rank self) const = 0;
  /// It has judged its flows itself, and FlowMap is to drop none.
  virtual bool is_exact() const { return false; }
};

struct PatternKind {
  std::string_view name;
  std::string_view summary;
  Rails default_rails;
  bool has_root;
  bool has_senders;
  std::unique_ptr<Pattern> (*lay_out)(const Stage&);
  /// How many windows it takes. Null for a pattern that has no `rounds`.
  std::int64_t (*count_rounds)(const Stage&) = nullptr;
  bool has_list = false;
  /// Each operation goes to one of the initiator's flows, picked at random.
  bool scatters = false;
  bool has_schedule = false;
};

std::span<const PatternKind* const> pattern_kinds();
const PatternKind& pattern_kind(std::string_view name);

}  // namespace fabricmark
