#include "verdict/blame/indictment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.hpp"
#include "verdict/blame/reproduction.hpp"
#include "verdict/blame/retest_verdict.hpp"
#include "verdict/expectations.hpp"

namespace fabricmark {
namespace {

using Attempts = std::vector<const Attempt*>;

std::string next_step(const Culprit& culprit) {
  if (!culprit.alternatives.empty())
    return "run pairs again with another host, or swap the cables of the two ends, to tell which "
           "it is";
  if (culprit.alibi && culprit.alibi->is_established)
    return "check the uplinks of its switch first; with --topology, pairs tells them from the NIC";
  if (culprit.finality == Finality::open || culprit.alibi)
    return "run pairs again with more retests before you act on it";
  if (culprit.symptom == Symptom::small_mtu)
    return "raise the MTU of the switch ports on the way to that of the hosts";
  switch (culprit.part.kind) {
    case PartKind::host:
      return "check what its NICs share: PCIe, memory, CPU governor, firmware and other jobs";
    case PartKind::rail:
      return "check the switches of this rail, and the settings that its NICs share";
    case PartKind::path: return "trace the route, and check the links between the switches on it";
    case PartKind::uplinks:
      return "check that all its uplinks are up, at full rate and free of errors";
    case PartKind::whole_switch:
      return "check the switch itself: its settings, buffers and error counters";
    case PartKind::cluster:
      return "check the GID, P_Key, traffic class, routes and firewalls; `fabricmark check` lists "
             "them";
    case PartKind::nic: break;
  }
  switch (culprit.symptom) {
    case Symptom::slow:
      return "check its link rate, PCIe link, firmware and switch port, then its cable";
    case Symptom::lossy:
      return "clean or replace its cable and optics, and compare its PFC with the switch port's";
    case Symptom::intermittent:
      return "reseat or replace its cable and optics, and read the switch port's log";
    case Symptom::corrupting:
      return "take it out of service; test the host's memory and PCIe, and replace the NIC";
    default: return "check its cable, switch port and addressing";
  }
}

class Indictment {
 public:
  Indictment(const Investigation& investigation, const Culprit& culprit)
      : fabric_(investigation.fabric()),
        gauge_(investigation.gauge()),
        book_(investigation.casebook()),
        culprit_(culprit),
        part_(culprit.part) {
    for (const Attempts* group : {&culprit.attempts, &culprit.retests}) {
      for (const Attempt* attempt : *group) {
        if (attempt->symptom == Symptom::none) continue;
        for (const Rank end : {attempt->from, attempt->to})
          (is_own(end) ? own_ : partners_).insert(end);
      }
    }
  }

  Finding write(const CaseTally& tally, const WorkloadSettings& settings,
                const Dossier& dossier) const {
    Finding finding{.case_id = tally.record().case_id,
                    .kind = static_cast<FindingKind>(culprit_.symptom),
                    .direction = part_.direction,
                    .next_step = next_step(culprit_),
                    .part = part_.kind};
    name_part(finding, dossier);
    finding.evidence =
        (culprit_.symptom == Symptom::slow ? slowness(finding) : breakage()) + retests();
    if (part_.kind == PartKind::nic) {
      for (const auto& shortfall : shortfalls_of(endpoint(part_.index)))
        finding.evidence += "; it has " + shortfall;
    }
    Strings others;
    for (const Part& other : culprit_.alternatives) others.push_back(fabric_.name_of(other));
    std::ranges::sort(others, natural_less);
    others.erase(std::unique(others.begin(), others.end()), others.end());
    if (culprit_.alibi) {
      finding.evidence +=
          "; it worked with " + endpoint(culprit_.alibi->partner).name() +
          (culprit_.alibi->is_established ? ""
                                          : ", but the retests ran out before they settled that");
      others.emplace_back("the uplinks of its switch");
    }
    finding.alternatives = join(others);
    finding.severity = fails() ? Verdict::fail : Verdict::warn;
    finding.partners = names_of_partners();
    if (part_.kind == PartKind::nic)
      finding.counters = moved_counters(tally.evidence(), {part_.index});
    if (part_.kind == PartKind::host || part_.kind == PartKind::path)
      finding.counters = moved_counters(tally.evidence(), {own_.begin(), own_.end()});
    finding.found_utc = format_utc(tally.windows().back().opened_unix_ns);
    if (const Attempt* shown = example())
      finding.reproduce = reproduction(settings, endpoint(shown->from), endpoint(shown->to));
    return finding;
  }

 private:
  const Endpoint& endpoint(Rank rank) const { return fabric_.endpoints()[rank]; }

  bool is_own(Rank rank) const {
    switch (part_.kind) {
      case PartKind::nic: return rank == part_.index;
      case PartKind::host: return fabric_.host_of(rank) == part_.index;
      case PartKind::uplinks: return fabric_.switch_of(rank) == part_.index;
      default: return true;
    }
  }

  bool is_confirmed() const { return culprit_.finality == Finality::confirmed; }
  /// Its retests if they confirm it, since they had nothing beside them.
  const Attempts& decisive() const {
    return is_confirmed() && !culprit_.retests.empty() ? culprit_.retests : culprit_.attempts;
  }

  bool fails() const {
    if (culprit_.symptom == Symptom::slow)
      return is_confirmed() && mean_share(decisive()) < gauge_.fails_below();
    const bool never_worked =
        is_broken(culprit_.symptom) &&
        (part_.kind == PartKind::path || book_.counts(Tier::broken, part_).good == 0);
    return is_confirmed() || culprit_.finality == Finality::passing || never_worked ||
           link_downs() > 0;
  }

  std::int64_t link_downs() const {
    const auto found = book_.link_downs().find(part_.index);
    return part_.kind == PartKind::nic && found != book_.link_downs().end() ? found->second : 0;
  }

  /// The worst, and of those one with a detail.
  const Attempt* example() const {
    const Attempt* best = nullptr;
    const auto merit = [&](const Attempt* each) {
      return std::tuple(each->symptom == culprit_.symptom, !each->detail.empty(),
                        std::ranges::count(culprit_.retests, each));
    };
    for (const Attempts* group : {&culprit_.attempts, &culprit_.retests}) {
      for (const Attempt* attempt : *group) {
        if (best == nullptr || merit(attempt) > merit(best)) best = attempt;
      }
    }
    return best;
  }

  void name_part(Finding& finding, const Dossier& dossier) const {
    if (part_.kind == PartKind::nic || part_.kind == PartKind::path)
      dossier.describe(endpoint(part_.index), finding);
    if (part_.kind == PartKind::host) dossier.describe(endpoint(*own_.begin()), finding);
    if (part_.kind == PartKind::rail) finding.rail = part_.index;
    if (part_.kind == PartKind::uplinks || part_.kind == PartKind::whole_switch)
      finding.switch_name = fabric_.switch_name(part_.index);
    if (part_.kind != PartKind::path) return;
    finding.peer_host = endpoint(part_.peer).host;
    finding.peer_device = endpoint(part_.peer).device;
  }

  std::string names_of_partners() const {
    std::map<std::string, Strings> hosts_by_device;
    for (const Rank rank : partners_)
      hosts_by_device[endpoint(rank).device].push_back(endpoint(rank).host);
    Strings pieces;
    for (const auto& [device, hosts] : hosts_by_device)
      pieces.push_back(fold_names(hosts) + ":" + device);
    return join(pieces);
  }

  /// "from all 6 partners tried", or "on 40 flows".
  std::string extent() const {
    if (part_.kind != PartKind::nic) return "on " + counted(std::ssize(culprit_.attempts), "flow");
    const auto count = std::ssize(partners_);
    const bool all =
        book_.counts(is_broken(culprit_.symptom) ? Tier::broken : Tier::degraded, part_).good == 0;
    return fmt::format(
        "{} {}",
        part_.direction == Direction::tx   ? "to"
        : part_.direction == Direction::rx ? "from"
                                           : "with",
        all && count > 1
            ? fmt::format("{} partners tried", count == 2 ? "both" : fmt::format("all {}", count))
            : counted(count, "partner"));
  }

  std::string verb() const {
    if (part_.kind != PartKind::nic && part_.kind != PartKind::host) {
      if (part_.kind != PartKind::uplinks || part_.direction == Direction::both)
        return "traffic runs";
      return part_.direction == Direction::tx ? "traffic leaves" : "traffic enters";
    }
    return part_.direction == Direction::tx   ? "sends"
           : part_.direction == Direction::rx ? "receives"
                                              : "sends and receives";
  }

  std::string slowness(Finding& finding) const {
    Mean measured;
    Mean usual;
    Mean ceiling;
    for (const Attempt* each : decisive()) {
      if (std::isnan(each->figure)) continue;
      measured.add(each->figure);
      usual.add(gauge_.usual_figure(each->from, each->to, is_confirmed()));
      ceiling.add(gauge_.ceiling(each->from, each->to));
    }
    finding.measured = measured.value();
    finding.expected = usual.value();
    finding.unit = gauge_.times_latency() ? "us" : "Gb/s";
    if (!finding.measured) return "gave no figure " + extent();
    if (gauge_.times_latency()) {
      return fmt::format("has a median latency of {} us {}, where its peers have {}",
                         format_figure(*finding.measured), extent(),
                         format_figure(*finding.expected));
    }
    // Beside other flows on its NICs, no flow can reach the ceiling.
    const bool by_ceiling = ceiling.value() && *usual.value() > 0.6 * *ceiling.value();
    if (by_ceiling) finding.expected = ceiling.value();
    return fmt::format(
        "{} at {:.0f}% of {} ({} of {} Gb/s) {}", verb(),
        100 * *finding.measured / *finding.expected, by_ceiling ? "its ceiling" : "its peers' rate",
        format_figure(*finding.measured), format_figure(*finding.expected), extent());
  }

  std::string breakage() const {
    const Attempt* shown = example();
    const auto detail =
        shown != nullptr && !shown->detail.empty() ? " (" + shown->detail + ")" : "";
    if (const auto downs = link_downs(); downs > 0) {
      return fmt::format("its link went down {}",
                         downs == 1 ? "once" : fmt::format("{} times", downs)) +
             (partners_.empty() ? "" : ", and flows suffered " + extent() + detail);
    }
    const auto way = part_.kind != PartKind::nic || part_.direction == Direction::both ? ""
                     : part_.direction == Direction::tx                                ? " sent"
                                                                                       : " coming";
    switch (culprit_.symptom) {
      case Symptom::lossy: return fmt::format("packets{} {} are lost{}", way, extent(), detail);
      case Symptom::intermittent:
        return fmt::format("traffic stops now and then {}{}", extent(), detail);
      case Symptom::corrupting:
        return fmt::format("data{} {} arrives damaged{}", way, extent(), detail);
      case Symptom::small_mtu:
        return fmt::format("a tiny message passes, but full-size packets{} {} do not", way,
                           extent());
      default: return fmt::format("traffic{} {} failed{}", way, extent(), detail);
    }
  }

  std::string retests() const {
    const auto tries = std::ssize(culprit_.retests);
    const auto bad = std::ranges::count_if(
        culprit_.retests, [](const Attempt* each) { return each->symptom != Symptom::none; });
    if (tries == 0) return "; it was not retested";
    if (culprit_.finality == Finality::under_load)
      return "; alone it is fine, so it is slow only under load";
    return fmt::format("; {} of {} alone showed it{}", bad, counted(tries, "retest"),
                       culprit_.finality == Finality::open ? ", which does not settle it" : "");
  }

  const Fabric& fabric_;
  const Gauge& gauge_;
  const Casebook& book_;
  const Culprit& culprit_;
  Part part_;
  // The ends of its bad attempts.
  std::set<Rank> own_;
  std::set<Rank> partners_;
};

Finding about_the_cluster(const CaseTally& tally, FindingKind kind, std::string evidence,
                          std::string next) {
  return {.case_id = tally.record().case_id,
          .kind = kind,
          .direction = Direction::both,
          .evidence = std::move(evidence),
          .next_step = std::move(next),
          .part = PartKind::cluster};
}

}  // namespace

std::vector<Finding> indict(const Investigation& investigation, const Culprits& culprits,
                            const CaseTally& tally, const WorkloadSettings& settings,
                            const Dossier& dossier) {
  std::vector<Finding> findings;
  findings.reserve(culprits.named.size());
  for (const Culprit& culprit : culprits.named)
    findings.push_back(Indictment(investigation, culprit).write(tally, settings, dossier));
  if (culprits.congested) {
    findings.push_back(about_the_cluster(
        tally, FindingKind::congested,
        "flows that leave their switch are slow beside each other and fine alone, at most switches",
        "if the fabric is oversubscribed, that is its design; if not, check routing, or spread "
        "flows with more qps"));
  } else if (culprits.clearly_unsettled > 0) {
    findings.push_back(about_the_cluster(
        tally, FindingKind::unsettled,
        fmt::format("{} fell short with no part in common, and retests did not settle it",
                    counted(culprits.clearly_unsettled, "flow")),
        "their paths may collide; give a topology, or raise retests"));
  }
  return findings;
}

}  // namespace fabricmark
