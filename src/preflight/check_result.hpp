#pragma once

// What a check of the set-up found. output/check_text.cpp has the words.

#include "model/settings_fwd.hpp"
#include "preflight/host_facts.hpp"

namespace fabricmark {

enum class CheckReason : std::int8_t {
  host_answered,
  port_up,
  // The link's rate.
  rate_as_expected,
  rate_low,
  rate_unknown,
  // PCIe.
  pcie_as_expected,
  pcie_below_stated,
  pcie_below_peers,
  pcie_below_card,
  pcie_above_below_stated,
  pcie_above_below_peers,
  pcie_unknown,
  pcie_stated_but_unknown,
  // The MTU.
  mtu_as_expected,
  rdma_mtu_low,
  interface_mtu_low,
  rdma_mtu_not_best,
  mtu_unknown,
  // Addressing.
  gid_usable,
  gid_missing,
  gid_unlike_peers,
  gid_not_routable,
  pkey_usable,
  pkey_missing,
  pkey_unlike_peers,
  pkey_limited,
  // QoS.
  lossless_link_layer,
  pfc_fits,
  qos_unlike_peers,
  pfc_off,
  class_without_pfc,
  pfc_unknown,
  // The way to the GPU.
  gpudirect_works,
  gpudirect_broken,
  no_gpu,
  acs_off,
  acs_on_without_gpu,
  acs_on,
  acs_unknown,
  acs_on_away_from_gpu,
  data_direct_set_up,
  data_direct_apart,
  data_direct_unknown,
  iommu_expected,
  iommu_passes_through,
  iommu_on_without_gpu,
  iommu_on,
  // The host.
  enough_nics,
  too_few_nics,
  memlock_ample,
  memlock_low,
  memlock_unknown,
  huge_pages_usable,
  huge_pages_wanted,
  huge_pages_off,
  huge_pages_unknown,
  like_its_peers,
  unlike_its_peers
};

struct CheckResult {
  Verdict outcome{};
  CheckReason reason{};
  /// The name of the fact that is unlike its peers'.
  std::string fact{};
  // Of a host's NICs.
  std::int64_t count{};
  std::int64_t expected_count{};
};

/// What a NIC or host is compared with.
struct CheckContext {
  const RunSettings& run;
  const HostFacts& host_facts;
  const std::vector<Endpoint>& endpoints;
  // The commonest on its rail.
  std::string usual_gid_kind{};
  std::optional<std::int32_t> usual_partition{};
  /// Of the first verbs workload, whose traffic class the endpoints have.
  int service_level{};
};

}  // namespace fabricmark
