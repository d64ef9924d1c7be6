#pragma once

// Chooses the experiments: those that would prove a suspect, and those that would clear a NIC or
// link of which nothing is known yet.

#include "blame/proof.hpp"
#include "blame/retest_window.hpp"

namespace fabricmark {

/// What to do next: either traces or a window of retests. Blame is done when it has neither.
struct Experiment {
  std::vector<KeyedPath> traces{};
  std::vector<Retest> retests{};
  RetestTraffic traffic{};
};

/// The planner remembers what it has asked for, so that it does not ask for ever.
class Planner {
 public:
  /// `accused` are the parts that earlier cases have found faulty.
  Experiment next(const PathEvidence& evidence, const std::vector<Part>& accused);

 private:
  struct SuspectWithProof : Suspect {
    ProofState proof;
  };
  /// The state of one call of `next`.
  struct State {
    const PathEvidence& evidence;
    const Fabric& fabric;
    AvoidedParts avoided;
    std::vector<SuspectWithProof> suspects{};
  };

  /// A side is open while it is neither cleared nor suspected.
  static bool is_open(const State& state, NicSide side);
  static bool has_an_open_end(const State& state, const PathHistory& history);
  KeyedPath with_fresh_key(const State& state, KeyedPath path);
  KeyedPath with_some_key(const State& state, const KeyedPath& path);
  bool add(RetestWindow& window, const Retest& retest, bool alone,
           RetestTraffic traffic = RetestTraffic::same);

  std::vector<KeyedPath> keys_to_trace(const State& state);
  bool wants_more_keys(const State& state);
  std::vector<KeyedPath> keys_for_links(const State& state);
  void add_controls(const State& state, RetestWindow& window);
  void add_proofs(const State& state, RetestTraffic traffic, RetestWindow& window);
  static std::vector<Retest> fans(const State& state);
  static std::vector<Rank> partners_to_clear(const State& state, const RetestWindow& window,
                                             NicSide side, int tries);
  void add_open_nics(const State& state, RetestWindow& window);
  void add_unexplained_flows(const State& state, RetestWindow& window);
  void add_open_links(const State& state, RetestWindow& window);
  void add_crossings(const State& state, const std::vector<bool>& is_open_link,
                     RetestWindow& window);

  std::map<std::pair<KeyedPath, RetestTraffic>, int> asked_;
  std::map<Part, int> tries_;
  std::int64_t windows_ = 0;
  std::int64_t keys_drawn_ = 0;
  bool has_ports_ = false;
  bool surveys_ = false;
  bool has_controls_ = false;
  bool has_traced_the_case_ = false;
  int unexplained_windows_ = 0;
  int batches_traced_ = 0;
  std::int64_t traced_links_ = 0;
};

}  // namespace fabricmark
