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
      "mix",        "measure",     "qps",      "threads",       "batch",    "rate",
      "total_rate", "search_loss", "burst_on", "burst_off",     "lockstep", "memory",
      "src_memory", "dst_memory",  "arrivals", "traffic_class", "dscp",     "ecn"};
  static const std::set<std::string> of_patterns{"pattern", "bidirectional", "rails",    "to",
                                                 "senders", "flow_list",     "schedule", "rounds"};
  return !has_flows(workload.transport) &&
         (of_lanes.contains(setting.name) ||
          (!follows_pattern(workload) && of_patterns.contains(setting.name)));
}

Applicability test_precondition(Precondition precondition, const AllSettings& all) {
  const WorkloadSettings& workload = all.workload;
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
      return {transport.takes_gpu_memory && uses_memory(workload, Memory::gpu),
              " without GPU memory over verbs; set memory to gpu, or remove it"};
    case Precondition::groups:
      return {!follows_pattern(workload),
              ", since only collectives and gpu_copy use it; remove it"};
    case Precondition::copies:
      return {transport.traffic == Traffic::copies,
              ", since only transport gpu_copy uses it; remove it"};
    case Precondition::duration: return only_noted(!all.window.iterations, " beside iterations");
    case Precondition::sockets: return only_noted(transport.tuning.sockets, " over verbs");
    case Precondition::tcp: return only_noted(transport.tuning.congestion_control, " outside TCP");
    case Precondition::udp: return only_noted(transport.tuning.offload, " outside UDP");
    case Precondition::rc: return only_noted(transport.tuning.retries, " over TCP, UDP, UC or UD");
    case Precondition::lossy: return only_noted(transport.is_lossy(), " on a reliable transport");
    case Precondition::verbs:
      return only_noted(transport.tuning.queue_pairs, " over TCP or UDP, nccl or gpu_copy");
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
    for (const auto& part :
         {run_settings(), pattern_settings(), traffic_settings(), load_settings(), verbs_settings(),
          socket_settings(), gpu_settings(), window_settings(), expect_settings()})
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
