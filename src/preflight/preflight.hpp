#pragma once
// This folder checks how each host and NIC is set up before any traffic runs, against what the user
// has stated and against its peers. checks.cpp lists the checks.

#include "model/run_record.hpp"
#include "preflight/checks.hpp"

namespace fabricmark {

struct CheckWords {
  std::string found;
  std::string fix{};
};

/// This layer decides, and leaves the sentences to these functions of output/.
struct CheckWording {
  /// A host goes by its first endpoint.
  CheckWords (*result)(const CheckResult&, const Endpoint&, const CheckContext&);
  /// Words the end of the evidence of a finding that several NICs or hosts share.
  std::string (*extent)(PartKind, const Strings& hosts, bool everywhere);
  CheckWords (*skips)(std::int64_t skipped, std::int64_t all, double allowed);
};

/// Checks each endpoint and host of `header`, and fills in its `checks`. Without a preflight, only
/// what the scenario states is checked. `findings` has the hosts and NICs that are absent, and
/// gains what the checks find.
void run_checks(const Scenario& scenario, RunHeader& header, std::vector<Finding>& findings,
                const CheckWording& wording);

}  // namespace fabricmark
