#include "verdict/nic_checks.hpp"

#include <fmt/core.h>

#include "model/pcie_link.hpp"
#include "model/run_settings.hpp"
#include "verdict/expectations.hpp"

namespace fabricmark {
namespace {

using Result = std::optional<CheckResult>;

constexpr int full_membership = 0x8000;
constexpr int best_rdma_mtu = 4096;

CheckResult passed(std::string found) { return {Verdict::pass, std::move(found)}; }
CheckResult skipped(std::string why) { return {Verdict::skipped, std::move(why)}; }

std::string fact(const Endpoint& nic, const CheckTerms& terms, const char* name) {
  return terms.dossier.fact(nic.host, nic.device, name);
}
bool has_gpu(const Endpoint& nic) { return !nic.gpu.empty(); }

Result check_port(const Endpoint& nic, const CheckTerms& /*terms*/) {
  return passed(nic.rdma_device.empty() ? "up" : "active");
}

Result check_rate(const Endpoint& nic, const CheckTerms& /*terms*/) {
  if (nic.is_virtual) return skipped("a virtual device has no real rate");
  if (!nic.link_gbps) return skipped("the driver does not tell the rate");
  if (!falls_short(nic.link_gbps, nic.expected_gbps))
    return passed(fmt::format("{:.4g} Gb/s", *nic.link_gbps));
  return CheckResult{
      Verdict::fail,
      fmt::format("a link of {:.4g} Gb/s, not {:.4g}", *nic.link_gbps, *nic.expected_gbps),
      "reseat or replace the cable, and check the speed and width of the switch port"};
}

Result check_pcie(const Endpoint& nic, const CheckTerms& terms) {
  const auto link = parse_pcie_link(fact(nic, terms, "pcie_link"));
  const auto stated = parse_pcie_link(terms.run.link_pcie);
  if (!link && stated)
    return CheckResult{Verdict::fail, "its PCIe link cannot be read",
                       "remove link_pcie, or run where sysfs shows it"};
  if (!link)
    return skipped(nic.is_virtual ? "a virtual device has no PCIe link"
                                  : "sysfs does not show the PCIe link");
  const auto* fix = "reseat the card, and check the slot and the BIOS's PCIe settings";
  if (stated && link->is_below(*stated))
    return CheckResult{Verdict::fail, fmt::format("PCIe {}, not {}", link->text(), stated->text()),
                       fix};
  if (stated) return passed(link->text());
  if (falls_short(nic.pcie_gbps, nic.expected_pcie_gbps))
    return CheckResult{Verdict::fail,
                       fmt::format("PCIe {}, which carries {:.0f} Gb/s, and its peers' {:.0f}",
                                   link->text(), *nic.pcie_gbps, *nic.expected_pcie_gbps),
                       fix};
  if (const auto most = parse_pcie_link(fact(nic, terms, "pcie_link_max"));
      most && link->is_below(*most))
    return CheckResult{
        Verdict::warn,
        fmt::format("PCIe {}, though the card can do {}", link->text(), most->text()), fix};
  return passed(link->text());
}

Result check_mtu(const Endpoint& nic, const CheckTerms& terms) {
  if (!nic.mtu) return skipped("the driver does not tell the MTU");
  const bool rdma = !nic.rdma_device.empty();
  const auto* fix = "set the MTU of the interface and its switch port to that of the others";
  if (rdma && falls_short(nic.mtu, nic.expected_mtu))
    return CheckResult{Verdict::fail,
                       fmt::format("an RDMA MTU of {}, not {}", *nic.mtu, *nic.expected_mtu), fix};
  // RDMA does not use the interface's beyond what its own needs.
  const bool matters = !rdma || (terms.run.link_mtu && !is_rdma_mtu(*terms.run.link_mtu));
  if (falls_short(nic.interface_mtu, nic.expected_interface_mtu))
    return CheckResult{
        matters ? Verdict::fail : Verdict::warn,
        fmt::format("an MTU of {}, not {}", *nic.interface_mtu, *nic.expected_interface_mtu), fix};
  if (rdma && *nic.mtu < best_rdma_mtu && !terms.run.link_mtu) {
    return CheckResult{
        Verdict::warn, fmt::format("an RDMA MTU of {}, which costs bandwidth", *nic.mtu),
        "raise the MTU of hosts and switches to 4200 or more, or state this one with link_mtu"};
  }
  return passed(std::to_string(*nic.mtu));
}

Result check_gid(const Endpoint& nic, const CheckTerms& terms) {
  if (nic.rdma_device.empty()) return std::nullopt;
  const auto* fix =
      "give its interface an address in the fabric's subnet, or choose with gid_subnet";
  if (nic.gid.empty()) return CheckResult{Verdict::fail, "it has no usable GID", fix};
  if (!terms.usual_gid_kind.empty() && nic.gid_kind != terms.usual_gid_kind)
    return CheckResult{Verdict::fail,
                       fmt::format("its best GID is {}, where its peers have {}", nic.gid_kind,
                                   terms.usual_gid_kind),
                       fix};
  if (nic.gid_kind.find("v1") != std::string::npos ||
      nic.gid_kind.find("link-local") != std::string::npos)
    return CheckResult{Verdict::warn,
                       fmt::format("its best GID is {}, which no router passes", nic.gid_kind),
                       fix};
  return passed(fmt::format("{} at index {}", nic.gid_kind, nic.gid_index.value_or(0)));
}

Result check_pkey(const Endpoint& nic, const CheckTerms& terms) {
  if (nic.rdma_device.empty()) return std::nullopt;
  const auto* fix =
      "add the port to the partition as a full member in the subnet manager, or choose with pkey";
  if (!nic.pkey) return CheckResult{Verdict::fail, "it has no usable P_Key", fix};
  if (terms.usual_partition && (*nic.pkey | full_membership) != terms.usual_partition)
    return CheckResult{Verdict::fail,
                       fmt::format("P_Key {:#06x}, where its peers have {:#06x}", *nic.pkey,
                                   terms.usual_partition.value_or(0)),
                       fix};
  if ((*nic.pkey & full_membership) == 0)
    return CheckResult{
        Verdict::warn,
        fmt::format("P_Key {:#06x} is a limited member, and reaches only full ones", *nic.pkey),
        fix};
  return passed(fmt::format("{:#06x}", *nic.pkey));
}

Result check_qos(const Endpoint& nic, const CheckTerms& terms) {
  if (nic.rdma_device.empty()) return std::nullopt;
  if (nic.link_layer == "InfiniBand") return passed("InfiniBand is lossless");
  const auto pfc = fact(nic, terms, "pfc");
  if (pfc.empty()) return skipped("the driver does not tell its PFC settings");
  for (const char* name : {"pfc", "trust", "dscp_priorities", "traffic_class"}) {
    const auto own = fact(nic, terms, name);
    if (const auto usual = terms.dossier.usual(&nic, name);
        !own.empty() && !usual.empty() && own != usual)
      return CheckResult{Verdict::fail,
                         fmt::format("{} is {}, where its peers have {}", name, own, usual),
                         "give it the QoS settings of the others"};
  }
  if (pfc == "off" && fact(nic, terms, "pause").find(" on") == std::string::npos)
    return CheckResult{Verdict::warn, "PFC is off, so congestion drops packets",
                       "turn it on for RoCE's priority, unless the fabric is lossy by design"};
  if (pfc != "off" && nic.traffic_class.value_or(0) == 0 && !pfc.starts_with('0')) {
    return CheckResult{Verdict::warn,
                       fmt::format("PFC guards priority {}, but the traffic class is 0", pfc),
                       "set traffic_class or dscp to that of the lossless priority"};
  }
  return passed(fmt::format("PFC {}, traffic class {}", pfc, nic.traffic_class.value_or(0)));
}

Result check_gpudirect(const Endpoint& nic, const CheckTerms& terms) {
  if (nic.rdma_device.empty()) return std::nullopt;
  const auto way = fact(nic, terms, "gpudirect");
  const auto problem = fact(nic, terms, "gpudirect_problem");
  if (!way.empty() && way != "none") return passed(fmt::format("{} with GPU {}", way, nic.gpu));
  const auto usual = terms.dossier.usual(&nic, "gpudirect");
  const bool others_have_it = !usual.empty() && usual != "none";
  if (!has_gpu(nic) && !others_have_it) return skipped(problem.empty() ? "it has no GPU" : problem);
  return CheckResult{
      others_have_it ? Verdict::fail : Verdict::warn,
      has_gpu(nic) ? "it cannot register GPU memory" : "it has no GPU, unlike its peers", problem};
}

Result check_acs(const Endpoint& nic, const CheckTerms& terms) {
  if (nic.is_virtual || nic.rdma_device.empty()) return std::nullopt;
  const auto bridges = fact(nic, terms, "acs");
  if (bridges.empty()) return skipped("only root can read the PCIe bridges");
  if (bridges == "off") return passed("off");
  if (!has_gpu(nic)) return passed("on, which matters only to GPUDirect");
  return CheckResult{Verdict::warn, "ACS sends its traffic with the GPU through the CPU",
                     "turn it off on the bridges that the file's environment lists, unless virtual "
                     "machines need it"};
}

Result check_iommu(const Endpoint& nic, const CheckTerms& terms) {
  if (nic.is_virtual || nic.rdma_device.empty()) return std::nullopt;
  const auto type = fact(nic, terms, "iommu");
  if (!type.starts_with("DMA")) return passed(type.empty() ? "no translation is shown" : type);
  if (!has_gpu(nic)) return passed(type + ", which matters only to GPUDirect");
  return CheckResult{Verdict::warn,
                     "the IOMMU translates its addresses, which can slow or break GPUDirect",
                     "boot with iommu=pt, unless the platform's maker says otherwise"};
}

}  // namespace

const std::vector<NicCheck>& nic_checks() {
  static const std::vector<NicCheck> checks{
      {"port", FindingKind::port_down, check_port},
      {"link_rate", FindingKind::slow_link, check_rate,
       [](const RunSettings& run) { return !run.link_rate.empty(); }},
      {"pcie", FindingKind::slow_pcie, check_pcie,
       [](const RunSettings& run) { return !run.link_pcie.empty(); }},
      {"mtu", FindingKind::small_mtu, check_mtu,
       [](const RunSettings& run) { return run.link_mtu.has_value(); }},
      {"gid", FindingKind::wrong_gid, check_gid},
      {"pkey", FindingKind::wrong_pkey, check_pkey},
      {"qos", FindingKind::wrong_qos, check_qos},
      {"gpudirect", FindingKind::no_gpudirect, check_gpudirect},
      {"acs", FindingKind::acs_on, check_acs},
      {"iommu", FindingKind::iommu_on, check_iommu}};
  return checks;
}

}  // namespace fabricmark
