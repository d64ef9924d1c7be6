#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/ip_address.hpp"
#include "base/rate.hpp"
#include "base/text.hpp"
#include "model/choices.hpp"
#include "model/job_settings.hpp"
#include "model/processing.hpp"
#include "model/setting_origins.hpp"
#include "model/setting_values.hpp"

namespace fabricmark {

// The settings of one workload, in groups by the code that reads them. Their names, defaults,
// bounds and help are in the tables of src/settings. An empty optional is `auto`, or not set.

/// Who sends to whom. The patterns read these.
struct PatternSettings {
  std::string name;
  bool bidirectional{};
  Rails rails{};
  std::string root;
  Strings from;
  Strings to;
  std::optional<std::int64_t> senders;
  std::optional<std::int64_t> rounds;
  FlowList flows;
  std::int64_t seed{};
  Schedule schedule{};
  std::optional<Spelled<HostSlice>> host_slice;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const PatternSettings&) const = default;
};

/// When operations are due. The timed loops and the rate search read these.
struct LoadSettings {
  /// The rate of each flow. A workload that has neither rate is unpaced.
  std::optional<Rate> rate;
  std::optional<Rate> total_rate;
  Arrivals arrivals{};
  Nanos burst_on{};
  Nanos burst_off{};
  bool lockstep{};
  Nanos start_delay{};
  Nanos reply_timeout{};
  /// The loss that a rate search allows, as a fraction of 1.
  std::optional<double> search_loss;
};

/// What a workload is held to. The verdict reads these. Shares are fractions of 1.
struct LimitSettings {
  Expect expect{};
  std::optional<double> min_gbps;
  std::optional<double> min_tx_gbps;
  std::optional<double> min_rx_gbps;
  std::optional<double> min_total_gbps;
  std::optional<double> min_share;
  std::optional<double> min_tx_share;
  std::optional<double> min_rx_share;
  std::optional<double> min_fairness;
  std::optional<double> max_mean_us;
  std::optional<double> max_p50_us;
  std::optional<double> max_p99_us;
  std::optional<double> max_p999_us;
  std::optional<double> max_latency_us;
  std::optional<double> max_stall_us;
  std::optional<double> max_loss;
  std::optional<double> min_checked;
  std::optional<double> max_impact;
  std::optional<double> max_completion_us;
  std::optional<double> max_completion_ratio;
  std::optional<double> max_transfer_us;
  std::optional<double> max_slowdown;
  std::optional<double> max_convergence_us;
  std::optional<double> max_trunk_share;
  std::optional<double> max_imbalance;
  std::optional<double> min_burst_us;
  StringMap max_counters;
};

/// Where the buffers are, and how they are registered.
struct BufferSettings {
  Memory memory{};
  Memory src_memory = Memory::automatic;
  Memory dst_memory = Memory::automatic;
  Registration registration{};
  bool huge_pages{};
  std::optional<std::int64_t> working_set;
  bool region_per_qp{};
};

/// How the packets are marked, over verbs and sockets alike.
struct QosSettings {
  std::optional<std::int64_t> traffic_class;
  std::optional<std::int64_t> dscp;
  std::optional<std::int64_t> ecn;
};

/// The addressing and tuning of queue pairs.
struct VerbsSettings {
  std::optional<std::int64_t> inline_size;
  bool relaxed_ordering{};
  std::optional<std::int64_t> mtu;
  std::optional<std::int64_t> gid_index;
  std::optional<Spelled<Subnet>> gid_subnet;
  std::optional<std::int64_t> pkey;
  std::int64_t service_level{};
  std::optional<std::int64_t> qp_timeout;
  std::int64_t retries{};
  std::int64_t rnr_retries{};
  std::optional<std::int64_t> flow_label;
  std::optional<std::int64_t> receive_depth;
  std::optional<std::int64_t> signal_interval;
  std::optional<std::int64_t> outstanding_reads;
  std::optional<bool> srq;
  Connection connect{};
  std::optional<bool> ece;
  Completions completions{};
};

/// The tuning of TCP and UDP sockets.
struct SocketSettings {
  std::optional<std::int64_t> send_buffer;
  std::optional<std::int64_t> receive_buffer;
  std::string congestion_control;
  bool zero_copy{};
  std::optional<bool> offload;
};

struct DpdkSettings {
  DpdkDriver driver{};
};

/// How collectives and copies run.
struct GpuSettings {
  Grouping group{};
  Copier copier{};
};

/// The messages of one workload, and the groups above.
struct WorkloadSettings {
  bool victim{};
  Transport transport{};
  Operation op{};
  std::int64_t size{};
  std::optional<std::int64_t> qps;
  std::int64_t threads{};
  std::optional<std::int64_t> depth;
  std::optional<std::int64_t> batch;
  Mix mix;
  Measure measure{};
  bool validate{};
  /// This is no setting. `process`, and a sweep of `working_set` or `region_per_qp`, set it so that
  /// the cases that are compared run the same loop.
  bool forces_per_operation_loop{};

  PatternSettings pattern;
  LoadSettings load;
  LimitSettings limits;
  BufferSettings buffers;
  QosSettings qos;
  VerbsSettings verbs;
  SocketSettings socket;
  GpuSettings gpu;
  JobSettings job;
  DpdkSettings dpdk;
  ProcessSettings process;
};

struct Workload {
  std::string name;
  WorkloadSettings settings;
  SettingOrigins origins;
};

}  // namespace fabricmark
