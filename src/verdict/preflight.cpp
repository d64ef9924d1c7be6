#include "verdict/preflight.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "model/scenario.hpp"
#include "verdict/nic_checks.hpp"

namespace fabricmark {
namespace {

/// Less than this does not hold the buffers of a sweep up to large messages.
constexpr std::int64_t ample_locked_memory = gibibyte;

struct Outcome {
  const Endpoint* endpoint;
  CheckResult result;
};

class Preflight {
 public:
  Preflight(const Scenario& scenario, RunHeader& header, std::vector<Finding>& findings)
      : scenario_(scenario),
        run_(scenario.run),
        header_(header),
        findings_(findings),
        dossier_(header) {
    for (const Endpoint& endpoint : header.endpoints) {
      if (nics_on_[endpoint.host].empty()) hosts_.push_back(&endpoint);
      nics_on_[endpoint.host].insert(endpoint.device);
    }
  }

  void run() {
    if (run_.preflight) note_absences();
    check_nics();
    if (run_.preflight || run_.nics)
      check_hosts("nics", FindingKind::nic_count,
                  [&](auto& host) { return check_nic_count(host); });
    if (!run_.preflight) return;
    check_hosts("memlock", FindingKind::low_memlock,
                [&](auto& host) { return check_memlock(host); });
    check_hosts("huge_pages", FindingKind::no_huge_pages,
                [&](auto& host) { return check_huge_pages(host); });
    check_hosts("alike", FindingKind::differs_from_peers,
                [&](auto& host) { return check_alike(host); });
    warn_of_skips();
  }

 private:
  using Result = std::optional<CheckResult>;

  /// What is not there has no result, which fails.
  void note_absences() {
    for (const Finding& absent : findings_) {
      header_.checks.push_back({absent.host, absent.device, absent.device.empty() ? "host" : "port",
                                Verdict::fail, absent.evidence, absent.next_step});
      if (!absent.device.empty()) lacks_a_nic_.insert(absent.host);
    }
    for (Finding& absent : findings_) absent.severity = Verdict::fail;
    for (const Endpoint* host : hosts_)
      header_.checks.push_back({host->host, "", "host", Verdict::pass, "it answered", ""});
  }

  std::map<int, CheckTerms> terms_by_rail() const {
    std::map<int, std::map<std::string, int>> kinds;
    std::map<int, std::map<std::int32_t, int>> partitions;
    for (const Endpoint& each : header_.endpoints) {
      if (!each.gid_kind.empty()) ++kinds[each.rail][each.gid_kind];
      if (each.pkey) ++partitions[each.rail][*each.pkey | 0x8000];
    }
    std::map<int, CheckTerms> terms;
    for (const Endpoint& each : header_.endpoints)
      terms.try_emplace(each.rail, CheckTerms{run_, dossier_});
    for (const auto& [rail, counts] : kinds)
      terms.at(rail).usual_gid_kind = commonest(counts).value_or("");
    for (const auto& [rail, counts] : partitions)
      terms.at(rail).usual_partition = commonest(counts);
    return terms;
  }

  void check_nics() {
    const auto terms = terms_by_rail();
    for (const NicCheck& check : nic_checks()) {
      if (!run_.preflight && (check.is_stated == nullptr || !check.is_stated(run_))) continue;
      std::vector<Outcome> outcomes;
      std::set<std::string> seen;
      for (const Endpoint& endpoint : header_.endpoints) {
        if (!seen.insert(endpoint.name()).second) continue;
        if (auto result = check.run(endpoint, terms.at(endpoint.rail)))
          outcomes.push_back({&endpoint, std::move(*result)});
      }
      record(check.name, check.kind, PartKind::nic, outcomes);
    }
  }

  void check_hosts(const char* name, FindingKind kind,
                   const std::function<Result(const Endpoint&)>& check) {
    std::vector<Outcome> outcomes;
    for (const Endpoint* host : hosts_) {
      if (auto result = check(*host)) outcomes.push_back({host, std::move(*result)});
    }
    record(name, kind, PartKind::host, outcomes);
  }

  Result check_nic_count(const Endpoint& host) {
    if (!expected_nics_) {
      std::map<std::int64_t, int> counts;
      for (const auto& [name, nics] : nics_on_) ++counts[std::ssize(nics)];
      expected_nics_ = run_.nics.value_or(commonest(counts).value_or(counts.rbegin()->first));
    }
    // A NIC that is known to be missing has been named already.
    if (lacks_a_nic_.contains(host.host)) return std::nullopt;
    const auto count = std::ssize(nics_on_.at(host.host));
    if (count >= *expected_nics_) return CheckResult{Verdict::pass, counted(count, "NIC")};
    return CheckResult{
        Verdict::fail, fmt::format("it has {}, not {}", counted(count, "NIC"), *expected_nics_),
        "run `fabricmark devices` there; check the cards, their driver and their cables"};
  }

  Result check_memlock(const Endpoint& host) const {
    if (host.rdma_device.empty()) return std::nullopt;
    const auto limit = dossier_.fact(host.host, "", "locked_memory_limit");
    if (limit.empty()) return CheckResult{Verdict::skipped, "the limit cannot be read"};
    if (limit == "unlimited" || parse_bytes(limit) >= ample_locked_memory)
      return CheckResult{Verdict::pass, limit};
    return CheckResult{Verdict::warn, "locked memory is limited to " + limit,
                       "set memlock to unlimited in limits.conf; under Slurm, "
                       "LimitMEMLOCK=infinity for slurmd and "
                       "PropagateResourceLimitsExcept=MEMLOCK"};
  }

  Result check_huge_pages(const Endpoint& host) const {
    const auto reserved = dossier_.fact(host.host, "", "huge_pages");
    const auto transparent = dossier_.fact(host.host, "", "transparent_huge_pages");
    if (reserved.empty() && transparent.empty())
      return CheckResult{Verdict::skipped, "the kernel does not tell"};
    const bool has_reserve = whole_number(reserved) > 0;
    const bool wanted = std::ranges::any_of(scenario_.cases, [](const Case& each) {
      return std::ranges::any_of(each.workloads,
                                 [](const Workload& one) { return one.settings.huge_pages; });
    });
    if (wanted && !has_reserve)
      return CheckResult{Verdict::fail, "a test asks for huge pages, and none is reserved",
                         "raise vm.nr_hugepages"};
    if (!has_reserve && transparent == "never") {
      return CheckResult{
          Verdict::warn,
          "there are no huge pages, so large buffers strain the NIC's translation cache",
          "set transparent_hugepage to madvise, or raise vm.nr_hugepages"};
    }
    return CheckResult{Verdict::pass,
                       fmt::format("{} reserved, transparent {}",
                                   reserved.empty() ? "none" : reserved, transparent)};
  }

  Result check_alike(const Endpoint& host) const {
    if (hosts_.size() < 2) return std::nullopt;
    Strings oddities = dossier_.oddities(host.host);
    for (const Endpoint& nic : std::span(header_.endpoints).subspan(host.rank)) {
      if (nic.host != host.host) continue;
      for (const auto& oddity : dossier_.oddities(nic))
        oddities.push_back(nic.device + " " + oddity);
    }
    if (oddities.empty()) return CheckResult{Verdict::pass, "it is set up like the others"};
    return CheckResult{Verdict::warn, join(oddities, "; "), "set it up like the others"};
  }

  /// What is wrong everywhere, or only warns, is one finding. A failure of some names each.
  void record(const char* name, FindingKind kind, PartKind part,
              const std::vector<Outcome>& outcomes) {
    std::map<std::pair<Verdict, std::string>, std::vector<const Outcome*>> alike;
    for (const Outcome& each : outcomes) {
      const auto& [outcome, found, fix] = each.result;
      header_.checks.push_back({each.endpoint->host,
                                part == PartKind::nic ? each.endpoint->device : "", name, outcome,
                                found, fix});
      if (outcome == Verdict::fail || outcome == Verdict::warn)
        alike[{outcome, found}].push_back(&each);
    }
    for (const auto& [key, group] : alike) {
      Finding finding{.kind = kind,
                      .direction = Direction::both,
                      .evidence = key.second,
                      .next_step = group[0]->result.fix,
                      .severity = key.first,
                      .part = part,
                      .found_utc = header_.info.started_utc};
      const bool everywhere = group.size() == outcomes.size();
      const bool others_are_better = std::ranges::any_of(outcomes, [](const Outcome& each) {
        return each.result.outcome == Verdict::pass || each.result.outcome == Verdict::warn;
      });
      if (group.size() == 1 ||
          (key.first == Verdict::fail && (others_are_better || hosts_.size() == 1))) {
        for (const Outcome* each : group)
          dossier_.describe(*each->endpoint, findings_.emplace_back(finding));
        continue;
      }
      Strings hosts;
      for (const Outcome* each : group) hosts.push_back(each->endpoint->host);
      const auto* noun = part == PartKind::nic ? "NIC" : "host";
      finding.part = PartKind::cluster;
      finding.evidence += everywhere ? fmt::format(", on every {}", noun)
                                     : fmt::format(", on {} ({})", counted(std::ssize(group), noun),
                                                   fold_names(hosts));
      findings_.push_back(std::move(finding));
    }
  }

  void warn_of_skips() {
    const auto& checks = header_.checks;
    const auto skips = std::ranges::count(checks, Verdict::skipped, &CheckRecord::outcome);
    const double allowed = run_.max_skipped.value_or(1);
    if (static_cast<double>(skips) <= allowed * static_cast<double>(checks.size())) return;
    findings_.push_back(
        {.kind = FindingKind::checks_skipped,
         .direction = Direction::both,
         .evidence = fmt::format("{} of {} were skipped, which is more than {:g}%", skips,
                                 counted(std::ssize(checks), "check"), 100 * allowed),
         .next_step =
             "see why in `show --csv checks`; run as root on real NICs, or raise max_skipped",
         .part = PartKind::cluster,
         .found_utc = header_.info.started_utc});
  }

  const Scenario& scenario_;
  const RunSettings& run_;
  RunHeader& header_;
  std::vector<Finding>& findings_;
  Dossier dossier_;
  /// The first endpoint of each.
  std::vector<const Endpoint*> hosts_;
  std::map<std::string, std::set<std::string>> nics_on_;
  std::set<std::string> lacks_a_nic_;
  std::optional<std::int64_t> expected_nics_;
};

}  // namespace

void run_checks(const Scenario& scenario, RunHeader& header, std::vector<Finding>& findings) {
  Preflight(scenario, header, findings).run();
}

}  // namespace fabricmark
