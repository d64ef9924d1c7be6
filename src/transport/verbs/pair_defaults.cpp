#include "transport/verbs/pair_defaults.hpp"

#include "model/workload_settings.hpp"

namespace fabricmark {

int qp_timeout_of(const WorkloadSettings& settings, Nanos flow_timeout) {
  if (settings.verbs.qp_timeout) return static_cast<int>(*settings.verbs.qp_timeout);
  constexpr int shortest = 14;
  constexpr int longest = 18;
  constexpr Nanos unit = 4096;
  // The InfiniBand specification lets a NIC wait up to four times as long as it was told.
  constexpr int slack = 4;
  constexpr int resends = 2;
  int exponent = longest;
  while (exponent > shortest && resends * slack * (unit << exponent) > flow_timeout) --exponent;
  return exponent;
}

bool negotiates_ece(const WorkloadSettings& settings) {
  return settings.transport == Transport::rc &&
         settings.verbs.ece.value_or(settings.verbs.connect == Connection::direct);
}

}  // namespace fabricmark
