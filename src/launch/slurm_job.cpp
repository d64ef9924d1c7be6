#include "launch/slurm_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "launch/child_process.hpp"
#include "launch/diagnosis.hpp"
#include "launch/notes.hpp"

namespace fabricmark {
namespace {

constexpr Nanos scontrol_patience = 60 * second;

/// The words KEY=VALUE of one of scontrol's lines. Free text comes last, so the first word counts.
StringMap slurm_fields(const std::string& line) {
  StringMap fields;
  for (const auto& word : split_words(line)) {
    if (const auto sign = word.find('='); sign != std::string::npos)
      fields.emplace(word.substr(0, sign), word.substr(sign + 1));
  }
  return fields;
}

/// Reads a list such as gpu:a100:2(IDX:0,3),nic:1(IDX:0),bandwidth(CNT:4).
Gres read_gres(const std::string& list) {
  Gres gres;
  for (auto entry : split(list, ')')) {
    const auto indices = entry.find("(IDX:");
    if (indices == std::string::npos) continue;
    entry.erase(indices);
    const Strings parts = split(entry.substr(entry.rfind(',') + 1), ':');
    const auto count = whole_number(parts.back()).value_or(0);
    // These two are shares of a GPU, which a step cannot have beside the whole one.
    if (count > 0 && parts[0] != "mps" && parts[0] != "shard") gres[parts[0]] += count;
  }
  return gres;
}

std::vector<StringMap> ask_nodes() {
  std::vector<StringMap> nodes;
  const Strings command{"scontrol", "--oneliner", "show", "node", fold_names(slurm_allocation())};
  for (const auto& line : run_briefly(command, scontrol_patience).lines) {
    if (line.starts_with("NodeName=")) nodes.push_back(slurm_fields(line));
  }
  return nodes;
}

}  // namespace

Strings slurm_allocation() {
  const auto nodes = environment("SLURM_JOB_NODELIST");
  if (nodes.empty() || environment("SLURM_JOB_ID").empty()) return {};
  return at_place("SLURM_JOB_NODELIST", [&] { return expand_names(nodes); });
}

JobGres ask_job_gres() {
  if (slurm_allocation().empty()) return {};
  const auto job_id = environment("SLURM_JOB_ID");
  const auto said =
      run_briefly({"scontrol", "--details", "show", "job", job_id}, scontrol_patience);
  if (said.status == 0) return read_job_gres(said.lines, job_id);
  print_note(fmt::format(
      "scontrol does not tell the job's GPUs ({}), so the ranks may lack them; if so, add "
      "--launcher-args --gres=gpu:COUNT",
      said.status ? complaint_in(said.lines) : "it did not answer"));
  return {};
}

JobGres read_job_gres(const Strings& lines, const std::string& job_id) {
  JobGres by_node;
  // The id of an array, or of a heterogeneous job, shows all of its jobs.
  bool is_ours = false;
  for (const auto& line : lines) {
    StringMap fields = slurm_fields(line);
    if (line.starts_with("JobId=")) is_ours = fields["JobId"] == job_id;
    if (!is_ours || !trim(line).starts_with("Nodes=")) continue;
    const Gres gres = read_gres(fields["GRES"]);
    if (gres.empty()) continue;
    for (const auto& node : expand_names(fields["Nodes"])) by_node[node] = gres;
  }
  return by_node;
}

JobGres least_gres(const JobGres& gres) {
  if (gres.empty()) return {};
  const Strings nodes = slurm_allocation();
  Gres least = gres.begin()->second;
  for (const auto& node : nodes) {
    Gres own = gres.contains(node) ? gres.at(node) : Gres();
    for (auto& [name, count] : least) count = std::min(count, own[name]);
  }
  std::erase_if(least, [](const auto& each) { return each.second == 0; });
  JobGres levelled;
  for (const auto& node : nodes) levelled[node] = least;
  return levelled;
}

std::string gres_text(const Gres& gres) {
  Strings entries;
  for (const auto& [name, count] : gres) entries.push_back(fmt::format("{}:{}", name, count));
  return entries.empty() ? "none" : join(entries, ",");
}

HostNames ask_node_names() {
  HostNames names;
  for (const auto& node : slurm_allocation()) names.add(node);
  for (StringMap& node : ask_nodes())
    names.add(node["NodeName"], {node["NodeHostName"], node["NodeAddr"]});
  return names;
}

std::set<std::string> ask_nodes_down() {
  std::set<std::string> down;
  for (StringMap& node : ask_nodes()) {
    const auto& state = node["State"];
    if (state.starts_with("DOWN") || state.find("NOT_RESPONDING") != std::string::npos ||
        state.find('*') != std::string::npos)
      down.insert(node["NodeName"]);
  }
  return down;
}

}  // namespace fabricmark
