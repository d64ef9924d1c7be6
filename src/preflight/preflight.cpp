#include "preflight/preflight.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/units.hpp"
#include "model/scenario.hpp"
#include "preflight/nic_checks.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// Less than this does not hold the buffers of a sweep up to large messages.
constexpr std::int64_t ample_locked_memory = gibibyte;

struct Outcome {
  const Endpoint* endpoint;
  Verdict verdict;
  CheckWords words;
};

const char* check_that_finds(const Finding& finding) {
  if (finding.device.empty()) return "host";
  const auto check = std::ranges::find(nic_checks(), finding.kind, &NicCheck::kind);
  return check != nic_checks().end() ? check->name : "port";
}

class Preflight {
 public:
  Preflight(const Scenario& scenario, RunHeader& header, std::vector<Finding>& findings,
            const CheckWording& wording)
      : scenario_(scenario),
        run_(scenario.run),
        header_(header),
        findings_(findings),
        wording_(wording),
        host_facts_(header),
        context_(contexts_by_rail()) {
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
    const GpuInventory gpus(run_, host_facts_, header_.endpoints);
    if (run_.preflight || run_.gpu_count)
      check_gpus("gpus", FindingKind::missing_gpu,
                 [&](auto& host) { return gpus.check_count(host); });
    if (!run_.preflight) return;
    check_gpus("cuda", FindingKind::unusable_gpu, [&](auto& host) { return gpus.check_use(host); });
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
      header_.checks.push_back({absent.host, absent.device, check_that_finds(absent), Verdict::fail,
                                absent.evidence, absent.next_step});
      if (!absent.device.empty()) lacks_a_nic_.insert(absent.host);
    }
    for (Finding& absent : findings_) absent.severity = Verdict::fail;
    check_hosts("host", FindingKind::unreachable_host, [](const Endpoint& /*host*/) {
      return CheckResult{Verdict::pass, CheckReason::host_answered};
    });
  }

  std::map<int, CheckContext> contexts_by_rail() const {
    std::map<int, std::map<std::string, int>> kinds;
    std::map<int, std::map<std::int32_t, int>> partitions;
    for (const Endpoint& each : header_.endpoints) {
      if (!each.gid_kind.empty()) ++kinds[each.rail][each.gid_kind];
      if (each.pkey) ++partitions[each.rail][*each.pkey | 0x8000];
    }
    std::map<int, CheckContext> context;
    for (const Endpoint& each : header_.endpoints)
      context.try_emplace(each.rail, CheckContext{run_, host_facts_, header_.endpoints});
    for (auto& [rail, its] : context)
      its.service_level = static_cast<int>(first_verbs_settings(scenario_).verbs.service_level);
    for (const auto& [rail, counts] : kinds)
      context.at(rail).usual_gid_kind = commonest(counts).value_or("");
    for (const auto& [rail, counts] : partitions)
      context.at(rail).usual_partition = commonest(counts);
    return context;
  }

  void check_nics() {
    // A NIC is not checked for what it is known to lack, nor at all if it is down.
    std::set<std::pair<std::string, std::string>> known;
    for (const Finding& each : findings_) {
      for (const NicCheck& check : nic_checks()) {
        if (each.kind == FindingKind::port_down ||
            std::string_view(check.name) == check_that_finds(each))
          known.emplace(each.host + ":" + each.device, check.name);
      }
    }
    for (const NicCheck& check : nic_checks()) {
      if (!run_.preflight && (check.is_stated == nullptr || !check.is_stated(run_))) continue;
      std::vector<Outcome> outcomes;
      std::set<std::string> seen;
      for (const Endpoint& endpoint : header_.endpoints) {
        if (!seen.insert(endpoint.name()).second || known.contains({endpoint.name(), check.name}))
          continue;
        if (auto result = check.run(endpoint, context_.at(endpoint.rail)))
          outcomes.push_back(outcome_of(*result, endpoint));
      }
      record(check.name, check.kind, PartKind::nic, outcomes);
    }
  }

  void check_hosts(const char* name, FindingKind kind,
                   const std::function<Result(const Endpoint&)>& check) {
    std::vector<Outcome> outcomes;
    for (const Endpoint* host : hosts_) {
      if (auto result = check(*host)) outcomes.push_back(outcome_of(*result, *host));
    }
    record(name, kind, PartKind::host, outcomes);
  }

  void check_gpus(const char* name, FindingKind kind,
                  const std::function<std::optional<GpuCheck>(const std::string&)>& check) {
    std::vector<Outcome> outcomes;
    for (const Endpoint* host : hosts_) {
      const auto result = check(host->host);
      if (!result) continue;
      outcomes.push_back({host, result->outcome, wording_.gpus(*result)});
      if (result->outcome != Verdict::pass) lacks_a_gpu_.insert(host->host);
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
    if (count >= *expected_nics_)
      return CheckResult{Verdict::pass, CheckReason::enough_nics, "", count};
    return CheckResult{Verdict::fail, CheckReason::too_few_nics, "", count, *expected_nics_};
  }

  Result check_memlock(const Endpoint& host) const {
    if (host.rdma_device.empty()) return std::nullopt;
    const auto limit = host_facts_.fact(host.host, "", "locked_memory_limit");
    if (limit.empty()) return CheckResult{Verdict::skipped, CheckReason::memlock_unknown};
    if (limit == "unlimited" || parse_bytes(limit) >= ample_locked_memory)
      return CheckResult{Verdict::pass, CheckReason::memlock_ample};
    return CheckResult{Verdict::warn, CheckReason::memlock_low};
  }

  Result check_huge_pages(const Endpoint& host) const {
    const auto reserved = host_facts_.fact(host.host, "", "huge_pages");
    const auto transparent = host_facts_.fact(host.host, "", "transparent_huge_pages");
    if (reserved.empty() && transparent.empty())
      return CheckResult{Verdict::skipped, CheckReason::huge_pages_unknown};
    const bool has_reserve = whole_number(reserved) > 0;
    const bool wanted = std::ranges::any_of(scenario_.cases, [](const Case& each) {
      return std::ranges::any_of(
          each.workloads, [](const Workload& one) { return one.settings.buffers.huge_pages; });
    });
    if (wanted && !has_reserve) return CheckResult{Verdict::fail, CheckReason::huge_pages_wanted};
    if (!has_reserve && transparent == "never")
      return CheckResult{Verdict::warn, CheckReason::huge_pages_off};
    return CheckResult{Verdict::pass, CheckReason::huge_pages_usable};
  }

  Result check_alike(const Endpoint& host) const {
    // The finding about its GPUs lists how it differs.
    if (hosts_.size() < 2 || lacks_a_gpu_.contains(host.host)) return std::nullopt;
    if (host_facts_.differences_of_host(host, header_.endpoints).empty())
      return CheckResult{Verdict::pass, CheckReason::like_its_peers};
    return CheckResult{Verdict::warn, CheckReason::unlike_its_peers};
  }

  Outcome outcome_of(const CheckResult& result, const Endpoint& endpoint) const {
    return {&endpoint, result.outcome,
            wording_.result(result, endpoint, context_.at(endpoint.rail))};
  }

  /// What is wrong everywhere, or only warns, is one finding. A failure of some names each.
  void record(const char* name, FindingKind kind, PartKind part,
              const std::vector<Outcome>& outcomes) {
    std::map<std::pair<Verdict, std::string>, std::vector<const Outcome*>> alike;
    for (const Outcome& each : outcomes) {
      const Verdict outcome = each.verdict;
      const auto& [found, fix] = each.words;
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
                      .next_step = group[0]->words.fix,
                      .severity = key.first,
                      .part = part,
                      .found_utc = header_.info.started_utc};
      const bool everywhere = group.size() == outcomes.size();
      const bool others_are_better = std::ranges::any_of(
          outcomes, [&](const Outcome& each) { return is_worse(finding.severity, each.verdict); });
      const bool decides_standing =
          key.first == Verdict::fail || info_of(kind).group == FindingGroup::gpus;
      if (group.size() == 1 || (decides_standing && (others_are_better || hosts_.size() == 1))) {
        for (const Outcome* each : group)
          host_facts_.describe(*each->endpoint, findings_.emplace_back(finding));
        continue;
      }
      Strings hosts;
      for (const Outcome* each : group) hosts.push_back(each->endpoint->host);
      finding.part = PartKind::cluster;
      finding.evidence += wording_.extent(part, hosts, everywhere);
      findings_.push_back(std::move(finding));
    }
  }

  void warn_of_skips() {
    const auto& checks = header_.checks;
    const auto skips = std::ranges::count(checks, Verdict::skipped, &CheckRecord::outcome);
    const double allowed = run_.max_skipped.value_or(1);
    if (static_cast<double>(skips) <= allowed * static_cast<double>(checks.size())) return;
    const CheckWords words = wording_.skips(skips, std::ssize(checks), allowed);
    findings_.push_back({.kind = FindingKind::checks_skipped,
                         .direction = Direction::both,
                         .evidence = words.found,
                         .next_step = words.fix,
                         .part = PartKind::cluster,
                         .found_utc = header_.info.started_utc});
  }

  const Scenario& scenario_;
  const RunSettings& run_;
  RunHeader& header_;
  std::vector<Finding>& findings_;
  const CheckWording& wording_;
  HostFacts host_facts_;
  /// By rail.
  std::map<int, CheckContext> context_;
  /// The first endpoint of each.
  std::vector<const Endpoint*> hosts_;
  std::map<std::string, std::set<std::string>> nics_on_;
  std::set<std::string> lacks_a_nic_;
  std::set<std::string> lacks_a_gpu_;
  std::optional<std::int64_t> expected_nics_;
};

}  // namespace

void run_checks(const Scenario& scenario, RunHeader& header, std::vector<Finding>& findings,
                const CheckWording& wording) {
  Preflight(scenario, header, findings, wording).run();
}

}  // namespace fabricmark
