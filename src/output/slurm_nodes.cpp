#include "output/slurm_nodes.hpp"

#include <functional>
#include <map>
#include <set>

#include "base/host_names.hpp"
#include "base/ip_address.hpp"
#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "output/report.hpp"

namespace fabricmark {
namespace {

class HostReport final : public Report {
 public:
  using Lines = std::function<Strings(const std::vector<HostVerdict>&)>;

  HostReport(std::FILE* out, Lines lines) : out_(out), lines_(std::move(lines)) {}

  void begin(const RunHeader& header) override { header_ = &header; }

  void end(const RunJudgement& run) override {
    for (const auto& line : lines_(as_slurm_nodes(run.hosts, *header_))) {
      if (!line.empty()) print_line(out_, "{}", line);
    }
  }

 private:
  std::FILE* out_;
  Lines lines_;
  const RunHeader* header_ = nullptr;
};

}  // namespace

std::vector<HostVerdict> as_slurm_nodes(std::vector<HostVerdict> hosts, const RunHeader& header) {
  std::set<std::string> in_job;
  for (const LaunchRecord& launch : header.launches) {
    if (launch.node_list.empty()) continue;
    for (auto& node : expand_names(launch.node_list)) in_job.insert(std::move(node));
  }
  std::map<std::string, int> holders;
  for (const HostVerdict& each : hosts) ++holders[forms_of_name(each.host).back()];
  for (HostVerdict& each : hosts) {
    const Strings forms = forms_of_name(each.host);
    if (forms.size() > 1 && holders[forms.back()] == 1 && !in_job.contains(each.host))
      each.host.resize(forms.back().size());
  }
  return hosts;
}

std::string host_list(const std::vector<HostVerdict>& nodes, HostStanding standing) {
  Strings names;
  for (const HostVerdict& each : nodes) {
    if (each.standing == standing) names.push_back(each.host);
  }
  return fold_names(names);
}

Strings drain_lines(const std::vector<HostVerdict>& nodes) {
  Strings lines;
  for (const HostVerdict& each : nodes) {
    if (each.standing != HostStanding::bad) continue;
    lines.push_back(parse_address(each.host)
                        ? "# no name is known for " + each.host + "; find its node, and drain that"
                        : shell_line({"scontrol", "update", "NodeName=" + each.host, "State=DRAIN",
                                      "Reason=fabricmark: " + each.reason}));
  }
  return lines;
}

Strings resume_lines(const Strings& nodes) {
  Strings lines;
  for (const auto& node : nodes) {
    lines.push_back(parse_address(node)
                        ? "# no name is known for " + node + "; find its node, and resume that"
                        : shell_line({"scontrol", "update", "NodeName=" + node, "State=RESUME"}));
  }
  return lines;
}

std::unique_ptr<Report> host_list_report(std::FILE* out, HostStanding standing) {
  return std::make_unique<HostReport>(
      out, [standing](const auto& hosts) { return Strings{host_list(hosts, standing)}; });
}

std::unique_ptr<Report> drain_report(std::FILE* out) {
  return std::make_unique<HostReport>(out, drain_lines);
}

}  // namespace fabricmark
