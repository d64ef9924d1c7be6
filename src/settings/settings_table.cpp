#include "base/units.hpp"
#include "model/operations.hpp"
#include "patterns/pattern.hpp"
#include "settings/field.hpp"

namespace fabricmark {
namespace {

using Run = RunSettings;
using Window = WindowSettings;

constexpr Nanos hour = 3600 * second;

Strings pattern_names() {
  Strings names;
  for (const auto* kind : pattern_kinds()) names.emplace_back(kind->name);
  return names;
}

Strings all_operations() {
  auto names = all_names<Operation>();
  std::erase(names, name_of(Operation::mix));
  return names;
}

std::vector<Setting> run_settings() {
  return {
      {.name = "hosts",
       .field = field<&Run::hosts>(),
       .kind = Kind::names,
       .help = "The hosts, such as gpu[01-16], in the order that patterns follow. A launcher that "
               "you start must put ranks on exactly these. Default: wherever it put them, or else "
               "the Slurm allocation, or else this host."},
      {.name = "devices",
       .field = field<&Run::devices>(),
       .kind = Kind::names,
       .letter = 'd',
       .help = "RDMA devices (mlx5_0, or mlx5_0:2 for a port) or interfaces. A host's ranks take "
               "them in order, and a name's position is its rail. gpu01/mlx5_4 is for that host "
               "alone, which then takes only such entries. Default: the active compute NICs."},
      {.name = "ip_version",
       .field = field<&Run::ip_version>(),
       .least = 4,
       .most = 6,
       .choices = {"4", "6"},
       .help = "Which of an interface's addresses sockets use; auto is IPv4 if it has one, else "
               "global IPv6."},
      {.name = "output",
       .field = field<&Run::output>(),
       .letter = 'o',
       .help = "The result file, written by rank 0. Default: fabricmark-DATE-TIME.h5."},
      {.name = "force",
       .field = field<&Run::force>(),
       .help = "Overwrite the result file if it exists."},
      {.name = "description",
       .field = field<&Run::description>(),
       .help = "Free text, stored with the run."},
      {.name = "labels",
       .field = field<&Run::labels>(),
       .kind = Kind::mapping,
       .help = "Names and values, stored with the run."},
      {.name = "env",
       .field = field<&Run::env>(),
       .kind = Kind::mapping,
       .help = "Environment variables, set on every rank before it opens a NIC. A run that "
               "launches itself gives those of Open MPI, OMPI_MCA_*, to the launcher too."},
      {.name = "progress",
       .field = field<&Run::progress>(),
       .default_text = "auto",
       .help =
           "How progress shows on standard error; auto is a bar on a terminal and lines in a log."},
      {.name = "perftest_output",
       .field = field<&Run::perftest_output>(),
       .kind = Kind::choice,
       .choices = {"bandwidth", "message_rate", "latency"},
       .help = "Print only this figure of each case, or each window of a soak, as perftest's "
               "--output does."},
      {.name = "perftest_json",
       .field = field<&Run::perftest_json>(),
       .help = "Rank 0 also writes the latest case to this file, with the keys of perftest's "
               "--out_json."},
      {.name = "perftest_gbits",
       .field = field<&Run::perftest_gbits>(),
       .help = "The bandwidth of those two is in Gb/s, and not in MiB/s."},
      {.name = "rank_timeout",
       .field = field<&Run::rank_timeout>(),
       .kind = Kind::duration,
       .default_text = "60s",
       .least = 2 * second,
       .most = hour,
       .help = "A rank that is silent for this long is named, and the run ends."},
  };
}

std::vector<Setting> pattern_settings() {
  return {
      {.name = "pattern",
       .field = field<&PatternSettings::name>(),
       .kind = Kind::choice,
       .default_text = "ring",
       .choices = pattern_names(),
       .letter = 'p',
       .help = "Who sends to whom."},
      {.name = "bidirectional",
       .field = field<&PatternSettings::bidirectional>(),
       .letter = 'b',
       .help = "Add each missing reverse flow."},
      {.name = "rails",
       .field = field<&PatternSettings::rails>(),
       .default_text = "auto",
       .help = "Whether flows may cross rails; auto is all for all_to_all, many_to_one, "
               "one_to_many and uniform_random, and same for the rest."},
      {.name = "root",
       .field = field<&PatternSettings::root>(),
       .kind = Kind::endpoint,
       .precondition = Precondition::root,
       .help = "The hub of many_to_one and one_to_many, or of broadcast, reduce and gather, as "
               "HOST:DEVICE or a rank. Default: rank 0, "
               "or with from and to the lowest rank that they leave for it."},
      {.name = "from",
       .field = field<&PatternSettings::from>(),
       .kind = Kind::endpoints,
       .help = "The endpoints that may initiate, such as gpu[01-04], gpu08:mlx5_0, *:mlx5_0 or "
               "ranks 0-7. Default: all."},
      {.name = "to",
       .field = field<&PatternSettings::to>(),
       .kind = Kind::endpoints,
       .help = "The endpoints that may be targets. Default: all."},
      {.name = "senders",
       .field = field<&PatternSettings::senders>(),
       .least = 1,
       .most = 1'000'000,
       .precondition = Precondition::senders,
       .help = "How many endpoints send in many_to_one, spread over the hosts and starting on the "
               "root's rail; auto is all."},
      {.name = "flow_list",
       .field = field<&PatternSettings::flows>(),
       .kind = Kind::flows,
       .precondition = Precondition::list,
       .help = "The flows of the explicit pattern, such as gpu01:mlx5_0->gpu02:mlx5_3 or 0->1."},
      {.name = "rounds",
       .field = field<&PatternSettings::rounds>(),
       .least = 1,
       .most = 1'000'000,
       .precondition = Precondition::rounds,
       .help = "Windows with different flows. For pairs it takes a seeded sample, and auto is all; "
               "permutation and random_ring draw anew for each, and auto is 1."},
      {.name = "seed",
       .field = field<&PatternSettings::seed>(),
       .default_text = "1",
       .most = 0xffffffff,
       .help = "Fixes all that is random: flows, destinations, mixes, arrivals and flow labels."},

  };
}

std::vector<Setting> traffic_settings() {
  return {
      {.name = "transport",
       .field = field<&WorkloadSettings::transport>(),
       .default_text = "auto",
       .help = "auto is rc, or tcp when no host has an RDMA device."},
      {.name = "op",
       .field = field<&WorkloadSettings::op>(),
       .default_text = "write",
       .choices = all_operations(),
       .aliases = {"operation"},
       .precondition = Precondition::no_mix,
       .help = "The operation; over UD the default is send. Over TCP, write and send both stream "
               "from the initiator, and read towards it. Those from all_reduce on are for nccl and "
               "gpu_copy; over nccl the default is all_reduce, or send beside a pattern."},
      {.name = "mix",
       .field = field<&WorkloadSettings::mix>(),
       .kind = Kind::mix,
       .help = "Weighted operations and sizes in place of op and size, such as "
               "write:8:3,read:4KiB. An entry that ends in @ENDPOINTS is for those initiators, "
               "which then follow only such entries."},
      {.name = "measure",
       .field = field<&WorkloadSettings::measure>(),
       .default_text = "bandwidth",
       .help = "latency times each operation from when it was due to its completion, which outside "
               "RC is an echo. pingpong times a round trip of equal messages."},
      {.name = "validate",
       .field = field<&WorkloadSettings::validate>(),
       .help =
           "Check every byte that arrives, and every atomic's result. It costs speed and memory."},
      {.name = "qps",
       .field = field<&WorkloadSettings::qps>(),
       .least = 1,
       .most = 65536,
       .aliases = {"streams"},
       .letter = 'q',
       .help =
           "Queue pairs or sockets per flow, each with its own path key. auto is 1, or one for "
           "each 100 Gb/s on a single key, for RC reads and large messages in sparse patterns."},
      {.name = "threads",
       .field = field<&WorkloadSettings::threads>(),
       .default_text = "1",
       .least = 1,
       .most = 256,
       .help = "Workers that share a rank's sending queue pairs; as many again share those that "
               "receive."},
      {.name = "depth",
       .field = field<&WorkloadSettings::depth>(),
       .least = 1,
       .most = 1 << 20,
       .precondition = Precondition::queue,
       .help = "Operations in flight per queue pair, or per worker in an unpaced uniform_random; "
               "auto keeps about 100 us of the link in flight per endpoint, or is 1 for latency "
               "and pingpong."},
      {.name = "batch",
       .field = field<&WorkloadSettings::batch>(),
       .least = 1,
       .most = 4096,
       .help = "The most operations in one post or one socket call; auto is up to 64."},
      {.name = "size",
       .field = field<&WorkloadSettings::size>(),
       .kind = Kind::bytes,
       .default_text = "64KiB",
       .least = 1,
       .most = largest_size,
       .letter = 's',
       .precondition = Precondition::no_mix,
       .help = "Message size. Atomics, latency and pingpong default to 8B, and UD and UDP "
               "otherwise to 1KiB, and nccl and gpu_copy to 256MiB."},
  };
}

std::vector<Setting> load_settings() {
  return {
      {.name = "rate",
       .field = field<&LoadSettings::rate>(),
       .kind = Kind::rate,
       .default_text = "unpaced",
       .help = "An open loop: what each flow offers, such as 25Gbps of payload or 10kops. unpaced "
               "is a closed loop."},
      {.name = "total_rate",
       .field = field<&LoadSettings::total_rate>(),
       .kind = Kind::rate,
       .default_text = "unpaced",
       .help = "The same for the whole workload, shared evenly by its flows."},
      {.name = "arrivals",
       .field = field<&LoadSettings::arrivals>(),
       .default_text = "fixed",
       .precondition = Precondition::pace,
       .help = "The gaps between the operations of an open loop: equal, exponential, or even "
               "between zero and twice the mean."},
      {.name = "search_loss",
       .field = field<&LoadSettings::search_loss>(),
       .kind = Kind::share,
       .help =
           "Search for the highest rate per flow at which no flow loses more than this, such as 0 "
           "or 0.1%, and then measure at it. rate is the upper bound. For UDP, UD and UC."},
      {.name = "burst_on",
       .field = field<&LoadSettings::burst_on>(),
       .kind = Kind::duration,
       .default_text = "0s",
       .most = hour,
       .help = "Send in bursts of this length, which start together on all ranks. A rate holds "
               "within them, and a backlog runs on into the pause."},
      {.name = "burst_off",
       .field = field<&LoadSettings::burst_off>(),
       .kind = Kind::duration,
       .default_text = "0s",
       .most = hour,
       .help = "The pause between bursts."},
      {.name = "lockstep",
       .field = field<&LoadSettings::lockstep>(),
       .help = "Each rank sends one message on each queue pair, and waits for all its peers before "
               "the next. Reports the time of an iteration and the straggler."},
      {.name = "start_delay",
       .field = field<&LoadSettings::start_delay>(),
       .kind = Kind::duration,
       .default_text = "0s",
       .most = hour * 24 * 60,
       .help = "Start this long after the window opens, without a warm-up. Its rates cover only "
               "the rest."},
      {.name = "reply_timeout",
       .field = field<&LoadSettings::reply_timeout>(),
       .kind = Kind::duration,
       .default_text = "250ms",
       .least = 10 * millisecond,
       .most = hour,
       .precondition = Precondition::lossy,
       .help = "On a transport that loses messages, an echo is given up after this long."},
  };
}

std::vector<Setting> window_settings() {
  return {
      {.name = "duration",
       .field = field<&Window::duration>(),
       .kind = Kind::duration,
       .default_text = "10s",
       .least = millisecond,
       .most = hour * 24 * 60,
       .letter = 'D',
       .precondition = Precondition::duration,
       .help = "Length of the measured window."},
      {.name = "iterations",
       .field = field<&Window::iterations>(),
       .least = 1,
       .most = 1'000'000'000'000,
       .letter = 'n',
       .help = "In place of duration: exactly this many operations per flow, or lock-step "
               "iterations, with no warm-up or cool-down. auto goes by duration."},
      {.name = "warmup",
       .field = field<&Window::warmup>(),
       .kind = Kind::duration,
       .default_text = "1s",
       .most = hour,
       .precondition = Precondition::duration,
       .help = "How long traffic runs before the window."},
      {.name = "cooldown",
       .field = field<&Window::cooldown>(),
       .kind = Kind::duration,
       .default_text = "100ms",
       .most = hour,
       .precondition = Precondition::duration,
       .help = "How long traffic runs after the window."},
      {.name = "interval",
       .field = field<&Window::interval>(),
       .kind = Kind::duration,
       .default_text = "100ms",
       .least = millisecond,
       .most = hour,
       .help = "Step of the time series."},
      {.name = "repeat",
       .field = field<&Window::repeat>(),
       .default_text = "1",
       .least = 1,
       .most = 100'000,
       .help = "How often a case runs, each time on new connections. Two or more give confidence "
               "intervals."},
      {.name = "flow_timeout",
       .field = field<&Window::flow_timeout>(),
       .kind = Kind::duration,
       .default_text = "10s",
       .least = 100 * millisecond,
       .most = hour,
       .help = "A flow that cannot connect, or makes no progress, for this long has failed."},
      {.name = "data_ports",
       .field = field<&Window::data_ports>(),
       .kind = Kind::ports,
       .help = "The ports that TCP, UDP, traces and rdma_cm's listeners keep to, such as "
               "40000-40999. Default: any that the kernel chooses."},
      {.name = "flow_samples",
       .field = field<&Window::flow_samples>(),
       .default_text = "20000",
       .most = 1'000'000,
       .help = "A workload keeps a time series per flow if that takes at most this many samples a "
               "second. Each endpoint that can count arrivals always keeps one."},
      {.name = "flow_histograms",
       .field = field<&Window::flow_histograms>(),
       .default_text = "10000",
       .most = 1'000'000,
       .help = "A workload with at most this many flows keeps a latency histogram for each; beyond "
               "it a flow has min, mean and max. Each endpoint always keeps one."},
      {.name = "flow_paths",
       .field = field<&Window::flow_paths>(),
       .default_text = "65536",
       .most = 1'000'000,
       .help =
           "A workload with at most this many queue pairs or sockets in a window stores the path "
           "key and figures of each."},
  };
}

}  // namespace

/// The placement comes late, so that cases that differ only in it are neighbours.
std::span<const Setting> settings_table() {
  static const auto table = [] {
    std::vector<Setting> all;
    for (const auto& group :
         {run_settings(), launch_settings(), link_settings(), cluster_settings(),
          pattern_settings(), study_settings(), traffic_settings(), load_settings(),
          verbs_settings(), socket_settings(), gpu_settings(), window_settings(), soak_settings(),
          counter_settings(), placement_settings(), expect_settings()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return table;
}

}  // namespace fabricmark
