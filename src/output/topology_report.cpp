#include "output/topology_report.hpp"

#include <algorithm>
#include <iterator>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "fabric/cabling/tiers.hpp"
#include "fabric/topology/map_writers.hpp"
#include "output/cabling_text.hpp"
#include "output/discovery_text.hpp"
#include "output/finding_text.hpp"
#include "output/json_rows.hpp"
#include "output/text_lines.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_findings_of_a_kind = 12;

/// Nothing passes that was not checked.
Verdict verdict_of_topology(const CablingCheck& check, const std::vector<Finding>& findings) {
  const bool is_checked =
      check.plan == PlanStanding::verified ||
      check.checked_nics + check.checked_switches + check.checked_rates + check.resolved_routes > 0;
  if (findings.empty() && (!is_checked || check.plan == PlanStanding::unverified))
    return Verdict::skipped;
  Verdict verdict = Verdict::pass;
  for (const Finding& each : findings) worsen(verdict, each.severity);
  const bool has_gaps =
      std::ranges::count(findings, FindingKind::incomplete_discovery, &Finding::kind) > 0;
  return has_gaps && verdict != Verdict::fail ? Verdict::incomplete : verdict;
}

/// Lists how many links have each rate, the commonest first.
std::string rates_of_links(const std::vector<LinkRate>& rates) {
  std::map<std::string, int> counts;
  for (const LinkRate& rate : rates) {
    if (rate.lanes && !rate.speed.empty()) {
      ++counts[fmt::format("{}x {}", *rate.lanes, rate.speed)];
    } else if (rate.gbps) {
      ++counts[fmt::format("{:g} Gb/s", *rate.gbps)];
    }
  }
  std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second; });
  Strings pieces;
  for (const auto& [rate, count] : sorted) pieces.push_back(fmt::format("{} at {}", count, rate));
  return pieces.empty() ? "" : ": " + abridge(join(pieces), 80);
}

std::string describe_map_nics(const FabricMap& map) {
  std::set<std::string> hosts;
  std::vector<LinkRate> rates;
  std::int64_t unnamed = 0;
  bool has_ports = false;
  for (const NicPortRecord& nic : map.nics) {
    rates.push_back(LinkRate::of(nic));
    if (!nic.host.empty()) hosts.insert(nic.host);
    unnamed += nic.host.empty() ? 1 : 0;
    has_ports = has_ports || nic.host.empty() || !nic.device.empty() || !nic.id.empty();
  }
  if (map.nics.empty()) return "none are known";
  if (!has_ports) return counted(std::ssize(hosts), "host") + ", whose NICs are not known";
  std::string text = counted(std::ssize(map.nics), "port") + rates_of_links(rates);
  if (!hosts.empty()) text += "; " + counted(std::ssize(hosts), "host");
  return text +
         (unnamed > 0 ? fmt::format("; {} without a host's name", counted(unnamed, "port")) : "");
}

std::string describe_map_trunks(const CablingGraph& graph) {
  std::vector<LinkRate> rates;
  std::int64_t traced = 0;
  for (const Trunk& trunk : graph.trunks()) {
    if (trunk.has_ports()) rates.push_back(LinkRate::of(trunk.cable));
    traced += trunk.cable.traced ? 1 : 0;
  }
  Strings pieces;
  if (!rates.empty())
    pieces.push_back(counted(std::ssize(rates), "cable") + " between switches" +
                     rates_of_links(rates));
  if (traced > 0)
    pieces.push_back(fmt::format("{} that traces crossed, which may not be all", traced));
  if (const auto rest = std::ssize(graph.trunks()) - std::ssize(rates) - traced; rest > 0)
    pieces.push_back(fmt::format("{} without ports, each of which may be several cables", rest));
  return pieces.empty() ? "no cables between switches are known" : join(pieces, "; ");
}

std::string describe_map_routing(const FabricMap& map, const CablingCheck& check) {
  Strings pieces;
  if (check.routes > 0) pieces.push_back(describe_route_count(check) + " in the forwarding tables");
  const auto adaptive = std::ranges::count(map.switches, Routing::adaptive, &SwitchRecord::routing);
  if (adaptive > 0) {
    pieces.push_back(fmt::format(
        "adaptive routing is on in {} of the switches, so a flow has no one path", adaptive));
  } else if (std::ranges::count(map.switches, Routing::by_table, &SwitchRecord::routing) ==
             std::ssize(map.switches)) {
    pieces.emplace_back("adaptive routing is off");
  } else if (check.routes > 0) {
    pieces.emplace_back("it is not known whether routing is adaptive");
  }
  return join(pieces, "; ");
}

std::string describe_checked_parts(const FabricMap& map, const CablingCheck& check) {
  const auto switches = check.checked_switches;
  return fmt::format("the place of {} of {}; the uplinks of {} switch{}; the rate of {} of {}",
                     check.checked_nics, counted(std::ssize(map.nics), "NIC"), switches,
                     switches == 1 ? "" : "es", check.checked_rates,
                     counted(std::ssize(map.nics) + check.trunks, "link"));
}

std::string conclusion_of_topology(const CablingCheck& check,
                                   const std::vector<Finding>& findings) {
  const Verdict verdict = verdict_of_topology(check, findings);
  if (verdict == Verdict::pass) return "no anomaly was found in what was checked";
  if (verdict != Verdict::skipped)
    return upper_case(name_of(verdict)) + ": " + counted(std::ssize(findings), "finding");
  return check.plan == PlanStanding::none
             ? "NOT CHECKED: these cables have nothing to be compared with; give a plan with --plan"
             : "NOT CHECKED against the plan: it needs the names or ids of this fabric's NICs, or "
               "the ports of its trunks";
}

std::string table_of_tiers(const std::vector<Tier>& tiers) {
  const auto count = [](std::int64_t number) { return number > 0 ? std::to_string(number) : ""; };
  const auto ratio = [](double value) { return fmt::format("{:.3g}:1", value); };
  std::vector<Strings> rows{
      {"tier", "switches", "NICs", "uplinks", "within tier", "oversubscription"}};
  for (const Tier& tier : tiers) {
    std::string shares = tier.oversubscription ? ratio(*tier.oversubscription) : "";
    if (tier.worst_oversubscription > 1 && ratio(*tier.worst_oversubscription) != shares)
      shares += fmt::format(", at worst {} on {}", ratio(*tier.worst_oversubscription),
                            tier.worst_switch);
    rows.push_back({tier.tier ? std::to_string(*tier.tier) : "unknown", count(tier.switches),
                    count(tier.nics), count(tier.uplinks), count(tier.crosslinks), shares});
  }
  return format_table(rows, "  ", "lrrrrl");
}

/// Findings of one kind stand together, and a next step that they share is given once.
void print_topology_findings(std::FILE* out, const std::vector<Finding>& findings) {
  std::vector<std::vector<const Finding*>> groups;
  std::map<std::pair<Verdict, FindingKind>, std::size_t> places;
  for (const Finding& each : findings) {
    const auto [place, is_new] = places.emplace(std::pair(each.severity, each.kind), groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(&each);
  }
  for (const auto& group : groups) {
    const std::size_t listed = std::min(group.size(), most_findings_of_a_kind);
    print_line(out, "");
    for (std::size_t at = 0; at < listed; ++at) {
      const Finding& each = *group[at];
      print_line(out, "{}  {}: {}", name_of(each.severity), headline(each), each.evidence);
      if (at + 1 == listed && listed < group.size())
        print_line(out, "      and {} more of this kind; --json lists them", group.size() - listed);
      if (at + 1 == listed || group[at + 1]->next_step != each.next_step)
        print_line(out, "      next: {}", each.next_step);
    }
  }
}

void print_topology_text(std::FILE* out, const CablingGraph& graph, const CablingCheck& check,
                         const Strings& notes, const std::vector<Finding>& findings) {
  const FabricMap& map = graph.map();
  const auto item = [&](std::string_view title, const std::string& text) {
    if (!text.empty()) print_line(out, "{:10}{}", title, text);
  };
  std::set<std::int32_t> subnets;
  Strings names;
  for (const SwitchRecord& each : map.switches) {
    if (each.subnet) subnets.insert(*each.subnet);
    names.push_back(each.name);
  }
  item("switches",
       fmt::format("{}{}: {}", graph.size(),
                   subnets.size() > 1 ? " in " + counted(std::ssize(subnets), "subnet") : "",
                   abridge(fold_names(names), 80)));
  item("NICs", describe_map_nics(map));
  item("links", describe_map_trunks(graph));
  item("routes", describe_map_routing(map, check));
  if (check.plan != PlanStanding::none) item("plan", describe_plan_standing(check));
  item("checked", describe_checked_parts(map, check));
  for (const std::string& note : notes) item("note", note);
  if (!map.is_empty()) fmt::print(out, "\n{}", table_of_tiers(summarise_tiers(graph)));
  print_topology_findings(out, findings);
  print_line(out, "");
  print_line(out, "{}", conclusion_of_topology(check, findings));
}

void print_topology_json(std::FILE* out, const CablingGraph& graph, const CablingCheck& check,
                         const Strings& notes, const std::vector<Finding>& findings) {
  OrderedJson links = OrderedJson::array();
  for (const Trunk& trunk : graph.trunks()) links.push_back(to_json(row_of(trunk.cable)));
  Row plan;
  plan.add("standing", check.plan);
  for (const auto& [name, cables] :
       {std::pair<std::string, PlanAgreement>("nics", check.planned_nics),
        {"links", check.planned_trunks}})
    plan.add(name + ".planned", cables.planned)
        .add(name + ".compared", cables.compared)
        .add(name + ".differing", cables.differing);
  const OrderedJson checked{{"nics", check.checked_nics},
                            {"switches", check.checked_switches},
                            {"rates", check.checked_rates}};
  const OrderedJson document{{"verdict", name_of(verdict_of_topology(check, findings))},
                             {"notes", notes},
                             {"plan", to_json(plan)},
                             {"checked", checked},
                             {"routes", check.routes},
                             {"resolved_routes", check.resolved_routes},
                             {"tiers", to_json(summarise_tiers(graph))},
                             {"switches", to_json(graph.map().switches)},
                             {"nics", to_json(graph.map().nics)},
                             {"links", std::move(links)},
                             {"findings", to_json(findings)}};
  fmt::print(out, "{}\n", dump(document));
}

}  // namespace

ExitStatus print_topology(std::FILE* out, TopologyForm form, const FabricMap& map,
                          const CablingCheck& check, const Strings& notes) {
  std::vector<Finding> findings = cabling_findings(check);
  std::ranges::move(discovery_findings(check), std::back_inserter(findings));
  for (std::int32_t number = 0; Finding & each : findings) each.number = number++;
  const Verdict verdict = verdict_of_topology(check, findings);
  switch (form) {
    case TopologyForm::text:
      print_topology_text(out, CablingGraph(map), check, notes, findings);
      break;
    case TopologyForm::json:
      print_topology_json(out, CablingGraph(map), check, notes, findings);
      break;
    case TopologyForm::csv:
    case TopologyForm::dot:
      fmt::print(out, "{}", form == TopologyForm::csv ? map_as_csv(map) : map_as_dot(map));
      for (const std::string& note : notes) print_line(stderr, "note: {}", note);
      if (!findings.empty())
        print_line(stderr, "note: the fabric has {}; the plain output lists them",
                   counted(std::ssize(findings), "finding"));
  }
  if (verdict == Verdict::incomplete) return ExitStatus::could_not_run;
  return verdict == Verdict::fail ? ExitStatus::fail : ExitStatus::pass;
}

}  // namespace fabricmark
