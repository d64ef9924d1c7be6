#include "retest/first_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/containers.hpp"
#include "output/case_text.hpp"
#include "replay/replay.hpp"
#include "scenario/host_list.hpp"
#include "scenario/stored_cases.hpp"
#include "settings/settings_record.hpp"
#include "verdict/earlier_rates.hpp"

namespace fabricmark {
namespace {

/// Earlier files do not say which rates cleared a host.
constexpr std::int64_t first_format_to_retest = 4;

bool names_endpoints(const Workload& workload) {
  const PatternSettings& pattern = workload.settings.pattern;
  return !pattern.root.empty() || !pattern.from.empty() || !pattern.to.empty() ||
         !pattern.flows.empty() || pattern.host_slice || !workload.settings.job.traffic.empty() ||
         std::ranges::any_of(workload.settings.mix,
                             [](const MixEntry& each) { return !each.initiators.empty(); });
}

/// On fewer hosts, healthy ones would miss such a total, or be overloaded by it.
bool counts_on_all_hosts(const Workload& workload) {
  const WorkloadSettings& settings = workload.settings;
  return settings.limits.min_total_gbps || settings.load.total_rate || settings.pattern.senders ||
         settings.limits.max_completion_us;
}

class RateCollector final : public Report {
 public:
  RateCollector(const RunHeader& header, const std::vector<Case>& cases)
      : judge_(header, case_wording()), cases_(cases) {}

  bool judges() const override { return true; }
  void add_set_up(const std::vector<Finding>& findings) override {
    judge_.remember_set_up(findings);
  }

  void add_soak_window(const CaseTally& alone) override {
    const Case& asked = cases_.at(alone.record().case_id);
    const auto locator = judge_.locate_faults(alone, asked);
    const Judgement judgement = judge_.judge(alone, asked, *locator);
    collect(alone, asked, judgement, *locator);
    is_in_soak_ = true;
  }

  void add_case(const CaseTally& tally, const Judgement& stored) override {
    const Case& asked = cases_.at(tally.record().case_id);
    if (!std::exchange(is_in_soak_, false) && !tally.windows().empty() && !asked.workloads.empty())
      collect(tally, asked, stored, *judge_.locate_faults(tally, asked));
    if (found_.empty()) return;
    // A soak has a rate for each window, and the median stands for it.
    std::ranges::sort(found_, {}, &EarlierRate::in_case_gbps);
    rates.push_back(found_[(found_.size() - 1) / 2]);
    found_.clear();
  }

  std::vector<EarlierRate> rates;

 private:
  /// A case that cleared no NIC does not show what a healthy one reaches.
  void collect(const CaseTally& tally, const Case& asked, const Judgement& judgement,
               const FaultLocator& locator) {
    const auto rate = healthy_rate_in(tally, locator.evidence());
    if (rate && !judgement.clearances.empty() && !is_paced(asked.workloads[0].settings))
      found_.push_back(*rate);
    judge_.remember(tally, asked, judgement);
  }

  CaseJudge judge_;
  const std::vector<Case>& cases_;
  std::vector<EarlierRate> found_;
  bool is_in_soak_ = false;
};

std::size_t run_repeated_by(const SignOff& merged, std::size_t place) {
  const std::string& path = merged.runs[place].path;
  const std::vector<EarlierRun> earlier = ResultReader(path).header().retest.runs;
  const auto first = std::ranges::find(earlier, true, &EarlierRun::is_first);
  if (first == earlier.end()) return place;
  const auto given = std::ranges::find(merged.runs, first->started_utc, &SignedRun::started_utc);
  if (given != merged.runs.end() && given->path != path) return given - merged.runs.begin();
  throw InputError(fmt::format(
      "{}: is a retest of {}, whose rates a retest goes by; give both files", path, first->path));
}

bool measures_rates(const SignedRun& run) {
  return !read_settings_record(ResultReader(run.path).header().info.settings).run.preflight_only;
}

}  // namespace

std::size_t choose_first_run(const SignOff& merged, const OpenParts& open) {
  std::set<std::size_t> found;
  for (const std::size_t place : open.runs) found.insert(run_repeated_by(merged, place));
  for (const std::size_t place : found) {
    if (measures_rates(merged.runs[place])) return place;
  }
  for (std::size_t place = 0; place < merged.runs.size(); ++place) {
    if (measures_rates(merged.runs[place])) return run_repeated_by(merged, place);
  }
  return found.empty() ? run_repeated_by(merged, 0) : *found.begin();
}

FirstRun::FirstRun(std::string path) : path_(std::move(path)), file_(path_) {
  if (header().format < first_format_to_retest) {
    throw InputError(fmt::format(
        "{}: has format {}, which lacks the rates that a retest goes by; run its scenario again on "
        "the repaired hosts and some healthy ones, and give both files to `fabricmark show`",
        path_, header().format));
  }
  at_place(path_, [&] {
    settings_ = read_settings_record(header().info.settings).run;
    cases_ = stored_cases(header(), {});
  });
}

/// This undoes `shell_line`.
Strings FirstRun::command() const {
  Strings words(1);
  bool is_quoted = false;
  bool is_escaped = false;
  for (const char c : header().info.command_line) {
    if (std::exchange(is_escaped, false) || (is_quoted && c != '\'')) {
      words.back() += c;
    } else if (c == ' ') {
      words.emplace_back();
    } else {
      is_quoted = is_quoted != (c == '\'');
      is_escaped = c == '\\';
      if (c != '\'' && c != '\\') words.back() += c;
    }
  }
  return words;
}

Strings FirstRun::hosts() const {
  Strings all;
  std::set<std::string> seen(settings_.exclude.begin(), settings_.exclude.end());
  seen.insert("localhost");
  for (const auto& host : settings_.hosts) {
    if (seen.insert(host).second) all.push_back(host);
  }
  seen = {all.begin(), all.end()};
  for (const Endpoint& each : header().endpoints) {
    if (seen.insert(each.host).second) all.push_back(each.host);
  }
  return all;
}

bool FirstRun::lacks_switches() const {
  return std::ranges::count(header().environment, cabled_to_fact, &EnvironmentRecord::name) > 0;
}

std::string FirstRun::why_all_hosts() const {
  if (lacks_switches()) return "its hosts are cabled to each other";
  for (std::size_t id = 0; id < cases_.size(); ++id) {
    if (std::ranges::any_of(cases_[id].workloads, names_endpoints))
      return fmt::format("its test \"{}\" names its endpoints", header().cases[id].test);
    if (std::ranges::any_of(cases_[id].workloads, counts_on_all_hosts))
      return fmt::format("its test \"{}\" states a total or a number of senders",
                         header().cases[id].test);
  }
  return "";
}

/// Left to themselves, the few hosts of a retest could outvote a rail that they all lack.
Strings FirstRun::devices_for(const Strings& hosts) const {
  if (!settings_.devices.empty()) {
    const HostSet wanted(hosts);
    Strings devices = settings_.devices;
    std::erase_if(devices, [&](const std::string& entry) {
      const auto slash = entry.find('/');
      return slash != std::string::npos && !wanted.contains(entry.substr(0, slash));
    });
    return devices;
  }
  std::map<std::string, std::map<int, std::string>> by_host;
  std::set<int> rails;
  for (const Endpoint& each : header().endpoints) {
    if (each.rdma_device.empty()) return {};
    by_host[each.host][each.rail] = each.device;
    rails.insert(each.rail);
  }
  std::set<Strings> whole_lists;
  for (const auto& [host, devices] : by_host) {
    if (devices.size() == rails.size()) whole_lists.insert(values_of(devices));
  }
  return whole_lists.size() == 1 && !lacks_switches() ? *whole_lists.begin() : Strings();
}

Fabric FirstRun::fabric() {
  auto traces = file_.read<TraceRecord>();
  const Transport first = traces.empty() ? Transport() : traces[0].transport;
  const auto ranks = std::ssize(header().endpoints);
  std::erase_if(traces, [&](const TraceRecord& each) { return each.transport != first; });
  for (const TraceRecord& each : traces) {
    if (std::min(each.src, each.dst) < 0 || std::max(each.src, each.dst) >= ranks)
      throw file_.damaged("a trace names a rank that it does not have");
  }
  return {
      header().endpoints, header().fabric, traces, {.are_followed = true, .are_confirmed = true}};
}

std::vector<EarlierRate> FirstRun::rates() {
  RateCollector collector(header(), cases_);
  replay(file_, collector);
  return std::move(collector.rates);
}

}  // namespace fabricmark
