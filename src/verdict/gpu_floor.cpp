#include "verdict/gpu_floor.hpp"

#include <algorithm>

#include "model/case.hpp"
#include "model/gpu_work.hpp"
#include "verdict/default_limits.hpp"

namespace fabricmark {

bool has_gpudirect_floor(const CaseTally& tally, const Case& asked,
                         const std::vector<Endpoint>& endpoints) {
  if (!uses_memory(asked.workloads[0].settings, Memory::gpu)) return false;
  Case in_host_memory = asked;
  WorkloadSettings& settings = in_host_memory.workloads[0].settings;
  settings.buffers.memory = settings.buffers.src_memory = settings.buffers.dst_memory =
      Memory::host;
  const auto has_a_short_way = [&](const Endpoint& each) {
    return !tally.workloads()[0].has_part(each.rank) ||
           each.gpu_pairing.starts_with("same PCIe switch") ||
           each.gpu_pairing.starts_with("Data Direct");
  };
  return std::ranges::all_of(endpoints, has_a_short_way) &&
         !why_no_default_floors(tally, in_host_memory, endpoints);
}

std::optional<Diagnosis> find_slow_gpudirect(const CaseTally& tally, const Case& asked,
                                             const std::vector<Endpoint>& endpoints,
                                             const Conclusions& conclusions) {
  if (conclusions.usual == 0 || conclusions.usual >= threshold::behind ||
      conclusions.usual_may_collide || !has_gpudirect_floor(tally, asked, endpoints))
    return std::nullopt;
  return Diagnosis{.kind = FindingKind::slow,
                   .proof = Proof::direct,
                   .measured = 100 * conclusions.usual,
                   .usual = 100 * threshold::behind};
}

}  // namespace fabricmark
