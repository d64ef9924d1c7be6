#include "output/link_health_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/units.hpp"
#include "preflight/host_facts.hpp"

namespace fabricmark {
namespace {

std::string port_end_text(const std::string& switch_name, const std::string& host,
                          const std::string& device, const std::string& port) {
  const auto name = !switch_name.empty() ? switch_name
                    : host.empty()       ? device
                                         : host + ":" + device;
  return port.empty() || port == device ? name : name + " port " + port;
}

std::string how_often(std::int64_t times) {
  return times <= 1 ? "once" : fmt::format("{} times", times);
}

std::string counted_errors_text(const PortRecord& port) {
  Strings counts;
  const auto add = [&](PortRecord::Count count, std::string_view noun) {
    if (count > 0) counts.push_back(counted(*count, noun));
  };
  add(port.symbol_errors, "symbol error");
  if (!port.is_infiniband) add(port.uncorrectable_blocks, "uncorrectable FEC block");
  add(port.bad_packets, "bad packet");
  return join(counts, " and ");
}

std::string error_rate_text(const LinkSign& sign, std::string_view of_what) {
  if (!sign.measured) return "";
  const auto rate = fmt::format(", a bit error rate{} of {:.1e}", of_what, *sign.measured);
  if (sign.limit) return fmt::format("{}, over the limit of {:g}", rate, *sign.limit);
  return sign.peers > 0 ? fmt::format("{}, where similar ports have {:.1e}", rate, *sign.peers)
                        : rate + ", where most similar ports have none";
}

std::string module_sign_text(const LinkSign& sign) {
  const ModuleRecord& module = sign.module;
  const auto limit =
      fmt::format("{} its own {} limit of {:.1f}", sign.measured < sign.limit ? "under" : "over",
                  sign.severity == Verdict::fail ? "alarm" : "warning", *sign.limit);
  if (!module.lane) return fmt::format("has a module at {:.1f} C, {}", module.value, limit);
  return fmt::format("has a module that {} {:.1f} dBm on lane {}, {}",
                     module.quantity == ModuleQuantity::rx_power ? "receives" : "sends",
                     module.value, *module.lane, limit);
}

/// The subject of these clauses is the port.
std::string link_sign_text(const LinkSign& sign, const PortRecord& port) {
  const auto span = fmt::format(" in {} s", format_figure(port.seconds));
  switch (sign.symptom) {
    case LinkSymptom::stayed_down: return "lost its link during the run, and is still down";
    case LinkSymptom::saturated: return "has had so many errors that a counter is at its limit";
    case LinkSymptom::went_down:
      return fmt::format("lost its link {}{}, and is up again", how_often(sign.count), span);
    case LinkSymptom::retrained:
      return fmt::format("fell from {:g} to {:g} Gb/s during the run{}", *sign.limit,
                         *sign.measured,
                         port.lanes ? ", and runs on " + counted(*port.lanes, "lane") : "");
    case LinkSymptom::errors:
    case LinkSymptom::more_than_peers:
      return "counted " + counted_errors_text(port) + span + error_rate_text(sign, "");
    case LinkSymptom::bad_packets:
      return "counted " + counted_errors_text(port) + span +
             ", and has no FEC counts to tell whether a switch only passed them on";
    case LinkSymptom::lost_blocks:
      return "counted " + counted(sign.count, "uncorrectable FEC block") + span +
             error_rate_text(sign, "");
    case LinkSymptom::recoveries:
      return fmt::format("had to recover from a burst of errors {}{}", how_often(sign.count), span);
    case LinkSymptom::raw_errors:
      return "corrected " + counted(sign.count, "bit") + span +
             error_rate_text(sign, " before FEC");
    case LinkSymptom::fec_margin:
      return fmt::format("had FEC blocks with {} or more wrong symbols, of the {} that it corrects",
                         sign.count, port.most_correctable.value_or(0));
    case LinkSymptom::module: break;
  }
  return module_sign_text(sign);
}

std::string link_fault_evidence(const LinkFault& fault) {
  const PortRecord& port = fault.port;
  Strings clauses;
  for (const LinkSign& sign : fault.signs) clauses.push_back(link_sign_text(sign, port));
  if (fault.is_sum)
    return fmt::format("{} of the {} at {:g} Gb/s had a few errors each; together their ports {}",
                       fault.links, counted(fault.of, "cable"), port.gbps.value_or(0), clauses[0]);
  auto text = port_end_text(port.switch_name, port.host, port.device, port.port);
  const auto peer =
      port_end_text(port.peer_switch, port.peer_host, port.peer_device, port.peer_port);
  text += (peer.empty() ? " " : ", cabled to " + peer + ", ") + join(clauses, "; it ");
  if (fault.is_out_of_reach) text += "; the run's traffic does not go there";
  if (fault.links > 0)
    return fmt::format("{} of the {} that were read show it; for one, {}", fault.links,
                       counted(fault.of, "cable"), text);
  if (port.gap != CounterGap::none && fault.kind() == FindingKind::link_errors)
    text += fmt::format("; there may be more, since its counters were {}", name_of(port.gap));
  if (!port.rank && (port.switch_name.empty() || port.peer_switch.empty()))
    text += "; that NIC is not in the run";
  return text;
}

std::string link_fault_remedy(const LinkFault& fault) {
  const LinkSign& sign = fault.signs[0];
  if (fault.part == PartKind::cluster)
    return "look for what these links share: the cable type, FEC mode, firmware or cooling";
  if (fault.part == PartKind::whole_switch)
    return "see the switch's log, power, fans and firmware before you touch its cables";
  if (sign.symptom == LinkSymptom::module && !sign.module.lane)
    return "check the airflow at the module, and replace it if its neighbours are cooler";
  if (sign.symptom == LinkSymptom::saturated)
    return "the errors may be old; have an administrator clear the counters with perfquery -R, and "
           "run again";
  if (sign.symptom == LinkSymptom::bad_packets)
    return "see whether the switch receives bad packets on another port; if not, replace this "
           "cable";
  if (sign.symptom == LinkSymptom::went_down && sign.severity == Verdict::warn)
    return "unless somebody touched it, reseat the cable at both ends, and run again";
  if (fault.kind() == FindingKind::link_errors && sign.severity == Verdict::warn)
    return "this does not prove it faulty; run for longer, and replace the cable if the errors go "
           "on";
  return "clean and reseat the cable at both ends, and replace it or its modules if that does not "
         "help";
}

std::string unit_of_link_sign(const LinkSign& sign) {
  if (!sign.measured) return "";
  if (sign.symptom == LinkSymptom::module) return sign.module.lane ? "dBm" : "C";
  return sign.symptom == LinkSymptom::retrained ? "Gb/s" : "errors/bit";
}

/// A bound that was rounded down would claim too much.
double rounded_up_bound(double bound) {
  const double step = std::pow(10, std::floor(std::log10(bound)) - 1);
  return std::ceil(bound / step) * step;
}

}  // namespace

std::vector<Finding> describe_link_faults(const std::vector<LinkFault>& faults,
                                          const RunHeader& header) {
  std::vector<Finding> findings;
  if (faults.empty()) return findings;
  const HostFacts facts(header);
  for (const LinkFault& fault : faults) {
    Finding& finding = findings.emplace_back(finding_about(fault, header.endpoints));
    if (fault.part == PartKind::nic) facts.describe(header.endpoints.at(*fault.port.rank), finding);
    const LinkSign& sign = fault.signs[0];
    finding.measured = sign.measured;
    finding.expected = sign.limit ? sign.limit : sign.peers;
    finding.unit = unit_of_link_sign(sign);
    finding.evidence = link_fault_evidence(fault);
    finding.next_step = link_fault_remedy(fault);
  }
  return findings;
}

std::string describe_port_coverage(const PortCoverage& ports) {
  const auto read =
      ports.clean + ports.with_errors + ports.with_stray_errors + ports.saturated + ports.reset;
  Strings groups;
  const auto add = [&](std::int64_t count, const std::string& what) {
    if (count > 0) groups.push_back(fmt::format("{} {}", count, what));
  };
  add(ports.clean,
      ports.ber_bound
          ? fmt::format("clean for {} s, so their bit error rate is under {:.1e} (95%)",
                        format_figure(*ports.seconds), rounded_up_bound(*ports.ber_bound))
          : "clean, with too little counted to bound their bit error rate");
  add(ports.with_stray_errors,
      "with " + counted(ports.stray_errors, "stray error") + " in all, too few to name a link");
  add(ports.with_errors, "with errors or a lost link");
  add(ports.saturated, "with a saturated counter, which shows nothing until it is cleared");
  add(ports.reset, "whose counters were reset meanwhile");
  add(ports.unread, "unread" + (ports.why_unread.empty() ? "" : " (" + ports.why_unread + ")"));
  if (ports.modules > 0) groups.push_back(counted(ports.modules, "module") + " measured");
  return fmt::format("{} of {} read: {}", read, read + ports.unread, join(groups, "; "));
}

}  // namespace fabricmark
