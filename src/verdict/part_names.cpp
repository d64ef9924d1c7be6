#include "verdict/part_names.hpp"

#include <fmt/core.h>

namespace fabricmark {
namespace {

std::string link_end(const std::string& name, const std::string& port) {
  return port.empty() || port == name ? name : name + " port " + port;
}

}  // namespace

std::string part_name(const Finding& finding) {
  auto nic = finding.host + (finding.device.empty() ? "" : ":" + finding.device);
  switch (finding.part) {
    case PartKind::path:
      return fmt::format("the path {} {} {}:{}", nic,
                         finding.direction == Direction::both ? "<->" : "->", finding.peer_host,
                         finding.peer_device);
    case PartKind::rail: return fmt::format("rail {}", finding.rail.value_or(0));
    case PartKind::uplinks:
      return "the uplinks of " +
             (finding.switch_name.empty() ? "the switch of " + nic : finding.switch_name);
    case PartKind::whole_switch: return "switch " + finding.switch_name;
    case PartKind::link:
      return fmt::format("the link {} -> {}", link_end(finding.switch_name, finding.port),
                         link_end(finding.peer_switch, finding.peer_port));
    case PartKind::stretch:
      return fmt::format("the fabric between {} and {}", finding.switch_name, finding.peer_switch);
    case PartKind::cluster: return "the cluster";
    case PartKind::nic:
    case PartKind::host: break;
  }
  return nic;
}

std::string part_name(const Fabric& fabric, const Part& part) {
  return part_name(finding_about(fabric, part));
}

}  // namespace fabricmark
