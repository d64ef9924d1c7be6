#include "verdict/shared_miss.hpp"

#include <algorithm>

#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"
#include "verdict/default_limits.hpp"
#include "verdict/totals.hpp"

namespace fabricmark {
namespace {

/// One small message at a time, between physical RDMA NICs, with no limit of its own.
bool is_unloaded_rdma_latency(const Case& asked, const std::vector<Endpoint>& endpoints) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  return transport_info(settings.transport).recovery == Recovery::nic &&
         settings.measure != Measure::bandwidth && !settings.depth &&
         settings.size < large_message && !is_paced(settings) && !settings.limits.max_p50_us &&
         !settings.limits.max_mean_us && is_retested(asked) &&
         std::ranges::none_of(endpoints, &Endpoint::is_virtual);
}

/// Finds GPUDirect that misses its floor everywhere, as with ACS or an IOMMU.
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

}  // namespace

std::optional<Diagnosis> find_shared_miss(const CaseTally& tally, const Case& asked,
                                          const std::vector<Endpoint>& endpoints,
                                          const Conclusions& conclusions) {
  Diagnosis miss{.kind = FindingKind::slow, .proof = Proof::direct};
  if (is_unloaded_rdma_latency(asked, endpoints) && conclusions.usual > 0 &&
      1 / conclusions.usual > threshold::latency_us) {
    miss.measured = 1 / conclusions.usual;
    miss.usual = threshold::latency_us;
    return miss;
  }
  if (!is_bulk_rdma(tally, asked, endpoints))
    return find_slow_gpudirect(tally, asked, endpoints, conclusions);
  const double usual =
      tally.log().contended() ? usual_total(tally.workloads()[0]) : conclusions.usual;
  const bool has_floors = !why_no_default_floors(tally, asked, endpoints);
  if (usual == 0 || usual >= (has_floors ? threshold::usual_of_ceiling : threshold::congested_miss))
    return std::nullopt;
  miss.measured = 100 * usual;
  miss.usual = 100 * threshold::usual_of_ceiling;
  if (has_floors && conclusions.usual_may_collide && usual >= threshold::congested_miss) {
    miss.kind = FindingKind::congested;
    miss.proof = Proof::none;
  } else if (!tally.ranks_that_yielded().empty()) {
    miss.why_unproven = WhyUnproven::worker;
    miss.proof = Proof::none;
  } else if (usual < threshold::shared_miss) {
    miss.severity = Verdict::fail;
  }
  return miss;
}

}  // namespace fabricmark
