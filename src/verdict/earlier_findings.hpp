#pragma once

#include "blame/part.hpp"
#include "model/settings_fwd.hpp"
#include "verdict/clearing.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

/// The faulty parts that rest in a case, so that they cannot spoil it.
struct ExcludedParts {
  /// Each rank has a group, or -1 if it rests, and traffic stays within a group. It is empty if
  /// nothing rests.
  std::vector<int> groups;
  /// These name the endpoints that rest, and the switches whose uplinks do.
  Strings names;
};

/// The name under which a case stores what rested, among its effective values.
inline constexpr const char* resting_key = "left_out";

/// What the earlier cases of a run have found, which blame need not find again.
class EarlierFindings {
 public:
  /// `header` must outlive it.
  explicit EarlierFindings(const RunHeader& header) : header_(&header) {}

  /// Takes a finished case, or one window of a soak.
  void add(const CaseTally& tally, const Case& asked, const Judgement& judgement);

  /// Takes the findings about the run as a whole, before the first case.
  void add_set_up(const std::vector<Finding>& findings);

  void complete(BlameParameters& parameters, const CaseTally& tally, const Case& asked) const;
  std::vector<TraceRecord> traces_of(Transport transport) const;
  const std::vector<RerouteRecord>& reroutes() const { return reroutes_; }
  /// In a case on GPUs, what the findings about the `set_up` accuse rests too: one bad member fails
  /// a collective, and a NIC that has lost its GPU would pass for slow.
  ExcludedParts resting_in(const Case& asked, const std::vector<Finding>& set_up = {}) const;

 private:
  /// A case relies only on earlier ones with the same transport and the same need of a GPU.
  static std::pair<Transport, bool> kind_of(const Case& asked);

  bool is_due_for_a_survey(const CaseTally& tally, const Case& asked) const;

  const RunHeader* header_;
  std::vector<TraceRecord> traces_;
  std::vector<RerouteRecord> reroutes_;
  std::vector<Finding> faults_;
  std::vector<Finding> degraded_cables_;
  std::set<Transport> surveyed_;
  struct SoakState {
    std::int64_t windows = 0;
    bool last_had_findings = false;
  };
  /// The key is the case.
  std::map<std::int32_t, SoakState> soaks_;
  std::map<std::pair<Transport, bool>, Clearances> cleared_;
};

}  // namespace fabricmark
