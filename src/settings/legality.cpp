#include "settings/legality.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include "base/columns.hpp"
#include "base/error.hpp"
#include "model/window_settings.hpp"
#include "patterns/pattern.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

namespace {

/// Why a workload is illegal. The first of `settings` that the user gave is the place.
struct SettingConflict {
  Strings settings;
  std::string reason;
};

std::optional<SettingConflict> check_kind(const WorkloadSettings& settings,
                                          const MessageKind& kind) {
  const auto op = name_of(kind.op);
  const TransportInfo& transport = transport_info(settings.transport);
  if (!transport.has(kind.op)) {
    return SettingConflict{
        {"mix", "op"},
        fmt::format("{} has no {}; choose from {}, or use transport {}",
                    name_of(settings.transport), op, join(operation_names(transport.operations)),
                    name_of(usual_transport_for(kind.op)))};
  }
  if (is_atomic(kind.op) && kind.size != atomic_size) {
    return SettingConflict{
        {"mix", "size"},
        fmt::format("{} works on 8 bytes, not {}; set size to 8", op, format_bytes(kind.size))};
  }
  if (transport.size_problem != nullptr) {
    if (auto problem = transport.size_problem(settings, kind.size); !problem.empty())
      return SettingConflict{{"mix", "size"}, std::move(problem)};
  }
  const bool reaches_target = is_write(kind.op) || is_send(kind.op);
  if (settings.measure == Measure::pingpong && !reaches_target) {
    return SettingConflict{
        {"measure"},
        fmt::format("{} is a round trip in itself and has no pingpong; measure latency", op)};
  }
  if (settings.load.lockstep && !reaches_target) {
    return SettingConflict{{"lockstep"},
                           fmt::format("a target cannot wait for a {}; use writes or sends", op)};
  }
  return std::nullopt;
}

std::optional<SettingConflict> check_load(const WindowSettings& window,
                                          const WorkloadSettings& settings) {
  if (pattern_kind(settings.pattern.name).has_list && settings.pattern.flows.empty()) {
    return SettingConflict{{"pattern"},
                           "explicit needs its flows; list them, as in --flow-list '0->1,2->1'"};
  }
  if (settings.load.rate && settings.load.total_rate)
    return SettingConflict{{"total_rate"}, "rate is set too; keep one of them"};
  if ((settings.load.burst_on == 0) != (settings.load.burst_off == 0))
    return SettingConflict{{"burst_on", "burst_off"},
                           "bursts need both burst_on and burst_off; set the other too"};
  if (!window.iterations && settings.load.start_delay >= window.duration) {
    return SettingConflict{
        {"start_delay"},
        fmt::format("leaves nothing of a window of {}; lower it, or raise duration",
                    format_duration(window.duration))};
  }
  if (!settings.load.lockstep) return std::nullopt;
  if (transport_info(settings.transport).is_lossy())
    return SettingConflict{{"lockstep"},
                           "cannot wait for messages that may be lost; use transport rc or tcp"};
  if (settings.measure != Measure::bandwidth || is_paced(settings) || settings.load.burst_on > 0 ||
      settings.threads > 1 || settings.depth > 1 || pattern_kind(settings.pattern.name).scatters) {
    return SettingConflict{
        {"lockstep"},
        "sets its own pace on one thread; remove measure, rates, bursts, threads and "
        "depth, and use a pattern other than uniform_random"};
  }
  return std::nullopt;
}

std::optional<SettingConflict> check_search(const WindowSettings& window,
                                            const WorkloadSettings& settings) {
  if (!settings.load.search_loss) return std::nullopt;
  if (!transport_info(settings.transport).is_lossy())
    return SettingConflict{
        {"search_loss"},
        fmt::format("{} loses nothing; use transport udp, ud or uc", name_of(settings.transport))};
  if (window.iterations || settings.load.total_rate || settings.load.burst_on > 0 ||
      settings.pattern.name == "pairs" || settings.pattern.rounds > 1) {
    return SettingConflict{
        {"search_loss"},
        "needs one steady set of flows for a duration; remove iterations, total_rate, "
        "bursts and rounds"};
  }
  return std::nullopt;
}

std::optional<SettingConflict> check_soak(const WindowSettings& window,
                                          const WorkloadSettings& settings) {
  constexpr std::int64_t most_windows = 1'000'000;
  if (window.soak == 0) return std::nullopt;
  if (window.iterations || window.repeat > 1 || settings.load.search_loss)
    return SettingConflict{{"soak"},
                           "repeats one window of a fixed duration; remove iterations, repeat and "
                           "search_loss"};
  if (window.soak < window.duration)
    return SettingConflict{{"soak"}, "is shorter than one window; raise it, or lower duration"};
  if (window.soak / window.duration > most_windows)
    return SettingConflict{{"soak"},
                           fmt::format("makes more than {} windows; raise duration", most_windows)};
  return std::nullopt;
}

std::optional<SettingConflict> check_tuning(const WorkloadSettings& settings) {
  const TransportInfo& transport = transport_info(settings.transport);
  if (settings.qos.traffic_class && (settings.qos.dscp || settings.qos.ecn))
    return SettingConflict{{"dscp", "ecn"},
                           "traffic_class sets the whole byte already; keep one of them"};
  if (settings.verbs.srq == true && !transport.tuning.shared_receive_queue)
    return SettingConflict{
        {"srq"},
        fmt::format("{} has no shared receive queues; use transport rc or ud", transport.label)};
  if (settings.verbs.connect == Connection::rdma_cm) {
    if (transport.is_lossy())
      return SettingConflict{{"connect"},
                             "rdma_cm connects only RC here; use transport rc, or connect direct"};
    if (settings.verbs.ece == true || settings.verbs.gid_index || settings.verbs.pkey)
      return SettingConflict{
          {"ece", "gid_index", "pkey"},
          "rdma_cm decides this by the IP address; remove it, or connect direct"};
  }
  if (settings.depth && settings.verbs.signal_interval > settings.depth) {
    return SettingConflict{
        {"signal_interval"},
        fmt::format("is above the depth of {}, so the queue would fill unsignalled; lower it",
                    *settings.depth)};
  }
  if (settings.verbs.signal_interval > 1 &&
      (settings.measure != Measure::bandwidth || settings.load.lockstep)) {
    return SettingConflict{{"signal_interval"},
                           "a timed operation needs its own completion; remove it"};
  }
  if (settings.buffers.working_set && settings.validate)
    return SettingConflict{
        {"working_set"},
        "validate gives each message in flight a slot of its own; remove one of them"};
  if (settings.buffers.working_set && settings.buffers.working_set < largest_message(settings)) {
    return SettingConflict{{"working_set"},
                           fmt::format("is smaller than a message of {}; raise it",
                                       format_bytes(largest_message(settings)))};
  }
  return std::nullopt;
}

std::optional<SettingConflict> check_gpu_memory(const Workload& workload) {
  const WorkloadSettings& settings = workload.settings;
  // Where auto has led to TCP, it is the machine that lacks something.
  if (!transport_info(settings.transport).takes_gpu_memory && workload.origins.given("transport")) {
    return SettingConflict{{"src_memory", "dst_memory", "memory"},
                           fmt::format("{} has only host memory; use transport rc, uc or ud",
                                       name_of(settings.transport))};
  }
  if (settings.verbs.inline_size > 0 && sends_from_gpu(settings))
    return SettingConflict{{"inline"},
                           "the CPU cannot copy from GPU memory into a request; remove it"};
  if (settings.buffers.huge_pages && !uses_memory(settings, Memory::host))
    return SettingConflict{{"huge_pages"}, "is for host memory, which neither end has; remove it"};
  if (settings.load.lockstep && settings.verbs.srq == true &&
      memory_at(settings, true) != memory_at(settings, false)) {
    return SettingConflict{{"srq"},
                           "in lock-step it would mix the two ends' memories; turn it off"};
  }
  return std::nullopt;
}

std::optional<SettingConflict> check_gpu_transport(const WorkloadSettings& settings) {
  const Traffic traffic = transport_info(settings.transport).traffic;
  if (traffic == Traffic::collectives && reduces(settings.op) &&
      settings.size % element_size != 0) {
    return SettingConflict{
        {"size"}, fmt::format("{} sums floats; make size a multiple of 4", name_of(settings.op))};
  }
  if (follows_pattern(settings) && settings.pattern.name == "uniform_random") {
    return SettingConflict{
        {"pattern"},
        "NCCL needs to know each message's source beforehand, which uniform_random "
        "does not tell; use permutation or all_to_all"};
  }
  if (traffic == Traffic::copies && settings.gpu.group == Grouping::rail)
    return SettingConflict{{"group"}, "copies do not use rails; choose host or all"};
  if (settings.validate && settings.depth > 1)
    return SettingConflict{{"depth"},
                           "validate checks each result before the next operation; remove it"};
  return std::nullopt;
}

std::optional<SettingConflict> check_gpu_settings(const Workload& workload) {
  if (!has_flows(workload.settings.transport)) return check_gpu_transport(workload.settings);
  return needs_gpu(workload.settings) ? check_gpu_memory(workload) : std::nullopt;
}

/// Refuses a window in which no link could carry one message on each of a flow's queue pairs.
std::optional<SettingConflict> check_in_flight(const WindowSettings& window,
                                               const WorkloadSettings& settings) {
  constexpr double fastest_gbps = 1600;
  if (!finishes_its_messages(window, settings) || !settings.mix.empty()) return std::nullopt;
  const auto bytes = settings.qps.value_or(1) * settings.size;
  const Nanos needed = std::llround(static_cast<double>(bytes) * 8 / fastest_gbps);
  if (needed <= window.duration) return std::nullopt;
  return SettingConflict{
      {"qps", "size"},
      fmt::format("a flow has {} of {} under way at once, which takes {} even at {} Gb/s, so a "
                  "window of {} cannot measure it; lower size or qps, or raise duration",
                  counted(settings.qps.value_or(1), "message"), format_bytes(settings.size),
                  format_duration(needed / millisecond * millisecond), fastest_gbps,
                  format_duration(window.duration))};
}

}  // namespace

bool finishes_its_messages(const WindowSettings& window, const WorkloadSettings& settings) {
  const bool counts_bytes =
      transport_info(settings.transport).is_stream() && is_plain(window, settings);
  return !counts_bytes && has_flows(settings.transport) && !window.iterations &&
         !is_paced(settings) && !pattern_kind(settings.pattern.name).scatters;
}

void check_placement(const WindowSettings& window, const SettingOrigins& origins) {
  if (window.cores.empty()) return;
  for (const auto& [name, value] : {std::pair("numa", std::optional(window.numa)),
                                    {"src_numa", window.src_numa},
                                    {"dst_numa", window.dst_numa}}) {
    if (!value || value->rule == NumaRule::automatic) continue;
    throw InputError(
        fmt::format("{}: {} cannot hold beside {}, which says where to run too; keep one of them",
                    origins.of(name), value->text(), origins.of("cores")));
  }
}

void check_limits(const LimitSettings& limits, const SettingOrigins& origins) {
  if (limits.min_fairness > 1)
    throw InputError(origins.of("min_fairness") + ": Jain's index is at most 1; write it like 0.9");
  for (const auto& [name, most] : limits.max_counters) {
    if (at_place(origins.of("max_counters"), [text = most] { return parse_count(text); }) < 0)
      throw InputError(fmt::format("{}: no count is as low as {}; write 0 or more",
                                   origins.of("max_counters"), most));
  }
}

void fit_defaults(WorkloadSettings& settings, const SettingOrigins& origins) {
  if (!settings.mix.empty()) return;
  const TransportInfo& transport = transport_info(settings.transport);
  if (has_flows(settings.transport) && !origins.given("op")) settings.op = transport.default_op;
  if (origins.given("size")) return;
  const bool is_small = is_atomic(settings.op) || settings.measure != Measure::bandwidth;
  settings.size = is_small ? std::max(atomic_size, transport.smallest_size(settings.validate))
                           : transport.default_size;
}

std::string why_illegal_together(const std::vector<Workload>& workloads) {
  int searches = 0;
  for (const Workload& workload : workloads) {
    if (workload.settings.load.search_loss && ++searches > 1)
      return workload.origins.of("search_loss") +
             ": only one workload of a test can search; set it for one of them";
  }
  return "";
}

std::string why_illegal(const WindowSettings& window, const Workload& workload) {
  std::optional<SettingConflict> conflict = check_load(window, workload.settings);
  for (const MessageKind& kind : kinds_of(workload.settings)) {
    if (!conflict) conflict = check_kind(workload.settings, kind);
  }
  if (!conflict) conflict = check_search(window, workload.settings);
  if (!conflict) conflict = check_soak(window, workload.settings);
  if (!conflict) conflict = check_tuning(workload.settings);
  if (!conflict) conflict = check_in_flight(window, workload.settings);
  if (!conflict) conflict = check_gpu_settings(workload);
  if (!conflict && workload.settings.socket.zero_copy && !is_plain(window, workload.settings))
    conflict = SettingConflict{
        {"zero_copy"},
        "is for a plain stream; remove it, or measure, mix, rates, iterations and validate"};
  if (!conflict) return "";
  auto& names = conflict->settings;
  const auto given = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
    return workload.origins.given(name);
  });
  return workload.origins.of(given != names.end() ? *given : names.back()) + ": " +
         conflict->reason;
}

}  // namespace fabricmark
