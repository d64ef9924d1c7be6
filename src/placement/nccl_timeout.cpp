#include "placement/nccl_timeout.hpp"

#include <algorithm>
#include <cstdlib>

#include "model/scenario.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

int nccl_ib_timeout(Nanos flow_timeout, std::int64_t retries) {
  // These are the lowest and the highest default that NCCL has had.
  constexpr int least = 14;
  constexpr int most = 20;
  constexpr Nanos unit = 4096;
  // InfiniBand lets a NIC wait up to four times as long as it is told to.
  constexpr int slack = 4;
  int exponent = most;
  while (exponent > least && slack * (retries + 1) * (unit << exponent) >= flow_timeout) --exponent;
  return exponent;
}

void fit_nccl_timeout(const Scenario& scenario) {
  constexpr const char* variable = "NCCL_IB_TIMEOUT";
  constexpr std::int64_t most_retries = 7;
  std::optional<Nanos> shortest;
  for (const Case& each : scenario.cases) {
    for (const Workload& workload : each.workloads) {
      if (!each.skipped() &&
          transport_info(workload.settings.transport).traffic == Traffic::collectives)
        shortest = std::min(shortest.value_or(INT64_MAX), each.window.flow_timeout);
    }
  }
  if (!shortest || !environment(variable).empty()) return;
  const auto retries = whole_number(environment("NCCL_IB_RETRY_CNT")).value_or(most_retries);
  const int exponent = nccl_ib_timeout(*shortest, std::min(retries, most_retries));
  setenv(variable, std::to_string(exponent).c_str(), 1);
}

}  // namespace fabricmark
