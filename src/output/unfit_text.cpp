#include "output/unfit_text.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace fabricmark {
namespace {

const char* remedy_for_unfit_nic(FindingKind kind) {
  switch (kind) {
    case FindingKind::wrong_gid:
    case FindingKind::unreachable: return "give its interface an address in the fabric's subnet";
    case FindingKind::wrong_pkey: return "add the port to the partition in the subnet manager";
    case FindingKind::small_mtu: return "raise the MTU of its interface and its switch port";
    case FindingKind::no_huge_pages:
    case FindingKind::no_dpdk: return "set this host up for DPDK as the others are";
    default:
      return "run `fabricmark devices` there, and read the kernel's log; check the card, its "
             "driver and its cable";
  }
}

}  // namespace

void describe_unfit_nic(Finding& finding, const std::string& cause, std::int64_t unfit,
                        std::int64_t all) {
  finding.evidence = cause;
  finding.next_step = remedy_for_unfit_nic(finding.kind);
  if (finding.accuses()) return;
  finding.evidence +=
      fmt::format("; {} of {} on its rail cannot take part", unfit, counted(all, "NIC"));
  finding.next_step = "check that the settings fit this rail; if they do, " + finding.next_step;
}

void describe_loose_end(Finding& finding, const std::string& subnet) {
  finding.evidence =
      fmt::format("no other host of the run is in its subnet {}, and it has no router", subnet);
  finding.next_step = "add the host at the other end of its cable, and check both ends' addresses";
}

}  // namespace fabricmark
