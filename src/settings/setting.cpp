#include "settings/setting.hpp"

#include <algorithm>
#include <set>

#include "patterns/pattern.hpp"
#include "settings/field.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// Whether the setting shapes flows in a way that this workload's GPU transport has no use for.
bool is_idle_on_gpus(const Setting& setting, const WorkloadSettings& workload) {
  static const std::set<std::string> of_lanes{
      "mix",           "measure",    "qps",         "threads",         "batch",
      "rate",          "total_rate", "search_loss", "burst_on",        "burst_off",
      "lockstep",      "memory",     "src_memory",  "dst_memory",      "arrivals",
      "traffic_class", "dscp",       "ecn",         "max_trunk_share", "max_imbalance",
      "process"};
  static const std::set<std::string> of_patterns{"pattern", "bidirectional", "rails",    "to",
                                                 "senders", "flow_list",     "schedule", "rounds"};
  return !has_flows(workload.transport) &&
         (of_lanes.contains(setting.name) ||
          (!follows_pattern(workload) && of_patterns.contains(setting.name)));
}

/// Says why the setting has no effect on a job, in words that complete "has no effect", or nothing.
std::string_view why_idle_in_job(const Setting& setting, const AllSettings& all) {
  static const std::set<std::string> of_patterns{"pattern",   "bidirectional", "root",  "senders",
                                                 "flow_list", "schedule",      "rounds"};
  static const std::set<std::string> of_messages{
      "op",     "mix", "measure", "working_set", "region_per_qp", "zero_copy", "outstanding_reads",
      "process"};
  static const std::set<std::string> of_pace{"rate",     "total_rate", "arrivals", "search_loss",
                                             "burst_on", "burst_off",  "lockstep"};
  const JobSettings& job = all.workload.job;
  const std::string& name = setting.name;
  if (!job.is_set()) return {};
  if (job.has_own_flows() && of_patterns.contains(name))
    return " on a job that has flows of its own; remove it, or set job to pattern";
  if (name == "to" && job.has_nodes())
    return " on this job, whose nodes both send and receive; select them with from";
  if (name == "rails" && !job.traffic.empty())
    return " beside traffic, which has its own flows; select one rail's endpoints with from";
  if (name == "size" && !job.has_size())
    return " on this job, which has sizes of its own; remove it, or set chunk_size";
  if (of_messages.contains(name))
    return " on a job, which writes its transfers in chunks and times each transfer; remove it";
  if (of_pace.contains(name))
    return " on a job, whose transfers start when they are due; remove it";
  if (name == "iterations" && all.window.has_only_jobs)
    return " on a job, which runs once in each window; use steps or repeat";
  if (setting.is_expectation &&
      (setting.precondition == Precondition::bandwidth ||
       setting.precondition == Precondition::timed || setting.precondition == Precondition::joins ||
       name == "max_stall_us"))
    return " on a job, whose flows rest by design; use max_completion_us, max_completion_ratio, "
           "max_transfer_us or max_slowdown";
  return {};
}

Applicability test_precondition(Precondition precondition, const AllSettings& all) {
  const WorkloadSettings& workload = all.workload;
  const JobSettings& job = workload.job;
  const PatternKind& pattern = pattern_kind(workload.pattern.name);
  const TransportInfo& transport = transport_info(workload.transport);
  const auto only_noted = [](bool applies, std::string_view why) {
    return Applicability{applies, why, false};
  };
  switch (precondition) {
    case Precondition::root:
      return {follows_pattern(workload) ? pattern.has_root : has_root(workload.op),
              ", since only many_to_one and one_to_many use it, and broadcast, reduce and gather; "
              "remove it, or change the pattern"};
    case Precondition::senders:
      return {pattern.has_senders,
              ", since only many_to_one uses it; remove it, or change the pattern"};
    case Precondition::rounds:
      return {pattern.count_rounds != nullptr,
              ", since only pairs, permutation and random_ring use it; remove it, or use repeat"};
    case Precondition::list:
      return {pattern.has_list,
              ", since only the explicit pattern uses it; set pattern to explicit"};
    case Precondition::no_mix:
      return {workload.mix.empty() || !has_flows(workload.transport),
              " beside mix; remove one of them"};
    case Precondition::pace:
      return {is_paced(workload) || workload.load.search_loss,
              " without a rate; set rate or total_rate, or remove it"};
    case Precondition::pairs:
      return {pattern.has_schedule,
              ", since only pairs has one; remove it, or set pattern to pairs"};
    case Precondition::bandwidth:
      return {workload.measure == Measure::bandwidth,
              ", since no workload measures bandwidth; remove it"};
    case Precondition::timed:
      return {workload.measure != Measure::bandwidth || workload.load.lockstep,
              ", since nothing is timed; set measure to latency, or remove it"};
    case Precondition::validated:
      return {workload.validate, " without validate; set that, or remove it"};
    case Precondition::victim:
      return {workload.victim, ", since no workload is a victim; set victim on one, or remove it"};
    case Precondition::gpu_memory:
      return {transport.tuning.queue_pairs && uses_memory(workload, Memory::gpu),
              " without GPU memory over verbs; set memory to gpu, or remove it"};
    case Precondition::groups:
      return {!follows_pattern(workload),
              ", since only collectives and gpu_copy use it; remove it"};
    case Precondition::copies:
      return {transport.traffic == Traffic::copies,
              ", since only transport gpu_copy uses it; remove it"};
    case Precondition::duration:
      return only_noted(
          !all.window.is_open_ended() || all.window.job_deadline || job.kind == JobKind::flow_sizes,
          " beside iterations");
    case Precondition::margins:
      return only_noted(!all.window.is_open_ended(), all.window.has_only_jobs
                                                         ? " on a test of only jobs"
                                                         : " beside iterations");
    case Precondition::job:
      return {job.is_set(), " without a job; set traffic or job, or remove it"};
    case Precondition::traffic_file:
      return {!job.traffic.empty(), " without traffic; name a file there, or remove it"};
    case Precondition::drawn_job:
      return {job.kind == JobKind::flow_sizes, " unless job is flow_sizes; set that, or remove it"};
    case Precondition::stepped_job:
      return {job.has_size() || job.kind == JobKind::moe,
              " unless job is pattern, moe or training; set one of those, or remove it"};
    case Precondition::moe_job:
      return {job.kind == JobKind::moe, " unless job is moe; set that, or remove it"};
    case Precondition::training_job:
      return {job.kind == JobKind::training, " unless job is training; set that, or remove it"};
    case Precondition::joins:
      return {workload.load.start_delay > 0 && has_flows(workload.transport) &&
                  workload.measure == Measure::bandwidth && workload.load.burst_on == 0 &&
                  !workload.load.lockstep,
              ", since no steady flows join late; give start_delay to a workload that measures "
              "bandwidth without bursts or lockstep, or remove it"};
    case Precondition::burst_search:
      return {
          workload.load.search_loss && workload.load.burst_on > 0,
          " without a search for the longest burst; set search_loss and burst_on, or remove it"};
    case Precondition::sockets: return only_noted(transport.tuning.sockets, " outside TCP and UDP");
    case Precondition::tcp: return only_noted(transport.tuning.congestion_control, " outside TCP");
    case Precondition::udp: return only_noted(transport.tuning.offload, " outside UDP");
    case Precondition::rc: return only_noted(transport.tuning.retries, " outside RC");
    case Precondition::lossy: return only_noted(transport.is_lossy(), " on a reliable transport");
    case Precondition::verbs: return only_noted(transport.tuning.queue_pairs, " outside verbs");
    case Precondition::dpdk: return only_noted(transport.tuning.poll_mode_driver, " outside DPDK");
    case Precondition::receive_queue:
      return only_noted(transport.tuning.queue_pairs || transport.tuning.poll_mode_driver,
                        " outside verbs and DPDK");
    case Precondition::processing:
      return {workload.process.is_set(), " without process; set that to fft or gemm, or remove it"};
    case Precondition::queue:
      return only_noted(!transport.is_stream() || !is_plain(all.window, workload), " over TCP");
    case Precondition::nothing: break;
  }
  return {true, " on this operation over nccl or gpu_copy; remove it"};
}

}  // namespace

std::span<const Setting> settings_table() {
  static const auto table = [] {
    std::vector<Setting> all;
    for (const auto& part : {run_settings(), pattern_settings(), job_settings(), traffic_settings(),
                             load_settings(), verbs_settings(), socket_settings(), gpu_settings(),
                             window_settings(), expect_settings()})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  }();
  return table;
}

std::string flag_of(const std::string& key) { return "--" + replaced(key, "_", "-"); }

const Setting* find_setting(std::string_view key) {
  const auto name = canonical_key(key);
  for (const auto& setting : settings_table()) {
    if (setting.name == name || std::ranges::count(setting.aliases, name) > 0) return &setting;
  }
  return nullptr;
}

Applicability effect_of(const Setting& setting, const AllSettings& all) {
  if (const auto why = why_idle_in_job(setting, all); !why.empty()) return {false, why};
  Applicability effect = test_precondition(setting.precondition, all);
  if (is_idle_on_gpus(setting, all.workload)) effect.applies = false;
  return effect;
}

AllSettings default_settings() {
  AllSettings all;
  for (const auto& setting : settings_table()) {
    if (!setting.default_text.empty())
      setting.field.set(all, parse_values(setting, {setting.default_text})[0]);
  }
  return all;
}

}  // namespace fabricmark
