// Feeds the results of a cluster of any size through the real gather, writer, judge and printer.
// The ranks above 0 take turns to make up the endpoints' rows, so rank 0 does only its own work. It
// prints the run, and on standard error its seconds and its peak memory in bytes. That peak is
// also printed after every 1,000 windows.
//
// usage: mpirun -np RANKS made_up_cluster HOSTS FAULT [SETTING=VALUE...]
//   FAULT  none, slow or dead: what is wrong with gpu00001:mlx5_3

#include <fmt/core.h>
#include <sys/resource.h>

#include "base/random.hpp"
#include "base/units.hpp"
#include "cluster/collectives.hpp"
#include "cluster/mpi_session.hpp"
#include "fabric/expected_links.hpp"
#include "patterns/flow_map.hpp"
#include "run/coordinator.hpp"
#include "scenario/scenario.hpp"
#include "settings/settings_record.hpp"

using namespace fabricmark;

namespace {

constexpr int rails = 8;
constexpr Rank faulty = rails + 3;
constexpr double nic_gbps = 390;
/// What one real rank makes up at a time.
constexpr std::int64_t rows_per_turn = 16384;

std::vector<Endpoint> make_endpoints(int hosts) {
  std::vector<Endpoint> endpoints;
  for (Rank rank = 0; rank < hosts * rails; ++rank) {
    const auto device = fmt::format("mlx5_{}", rank % rails);
    endpoints.push_back({.rank = rank,
                         .host = fmt::format("gpu{:05}", rank / rails),
                         .device = device,
                         .rail = rank % rails,
                         .rdma_device = device,
                         .link_layer = "InfiniBand",
                         .link_gbps = 400,
                         .pci_address = fmt::format("0000:{:02x}:00.0", rank % rails),
                         .mtu = 4096,
                         .cable = device});
  }
  expect_links(endpoints, {});
  return endpoints;
}

EndpointTable table_of(const std::vector<Endpoint>& endpoints) {
  std::vector<EndpointInfo> infos;
  infos.reserve(endpoints.size());
  for (const Endpoint& each : endpoints)
    infos.push_back({each.host, each.device, each.rail, each.link_gbps});
  return EndpointTable(infos);
}

std::int64_t peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * kibibyte;
}

class MadeUpCluster {
 public:
  MadeUpCluster(int hosts, std::string fault, const std::vector<FlagValue>& flags)
      : fault_(std::move(fault)),
        scenario_(load_scenario({"", "", flags}, Transport::rc)),
        endpoints_(make_endpoints(hosts)),
        table_(table_of(endpoints_)) {
    lay_out_cases(table_, scenario_.cases);
    placement_.table = std::make_shared<EndpointTable>(table_);
    if (messenger_.rank() == 0)
      coordinator_.emplace(messenger_, scenario_, placement_,
                           find_resume_state(scenario_, make_header(), {}),
                           text_report(stdout, {.verbose = true}), [this] { messenger_.poll(); });
  }

  void run() {
    for (std::int32_t window = 0; window < asked().windows(); ++window) {
      run_window(window);
      if (coordinator_ && (window + 1) % 1000 == 0)
        fmt::print(stderr, "window {} {}\n", window + 1, peak_bytes());
    }
    agree_with_root(messenger_, [&] { coordinator_->finish({}, "", false); });
  }

 private:
  const Case& asked() const { return scenario_.cases[0]; }
  const WorkloadSettings& settings() const { return asked().workloads[0].settings; }
  double seconds() const { return to_seconds(asked().window.duration); }

  RunHeader make_header() const {
    RunHeader header;
    header.info.settings = settings_record(scenario_.run);
    header.endpoints = endpoints_;
    header.cases = {{0, "made up", "made up", static_cast<std::int32_t>(asked().windows()),
                     static_cast<std::int32_t>(asked().rounds)}};
    header.workloads = {{0, 0, "made up", settings().pattern.name, settings().transport,
                         settings().op, settings().size, settings().pattern.rails, false,
                         settings_record(asked().window, settings())}};
    return header;
  }

  /// `make(endpoint, rows)` appends about `rows_each` rows.
  template <class Row, class Make>
  void feed(std::int64_t rows_each, Make&& make) {
    const auto share = std::max<std::int64_t>(1, rows_per_turn / rows_each);
    const auto makers = messenger_.size() - 1;
    const auto each = std::min(share, divide_up(table_.size(), makers));
    std::vector<Row> rows;
    for (std::int64_t first = 0; first < table_.size(); first += each * makers) {
      rows.clear();
      const auto own = first + (messenger_.rank() - 1) * each;
      for (auto rank = own;
           !coordinator_ && rank < std::min<std::int64_t>(own + each, table_.size()); ++rank)
        make(static_cast<Rank>(rank), rows);
      gather_in_pieces(messenger_, rows, [&](const std::vector<Row>& piece) { sink_->add(piece); });
    }
  }

  /// Every figure has noise, since that decides how dear it is to compress.
  FlowRecord make_flow(std::int32_t window, Rank src, Rank dst, double gbps) {
    FlowRecord flow{.window = window, .src = src, .dst = dst, .seconds = seconds()};
    if (fault_ == "dead" && (src == faulty || dst == faulty)) {
      flow.status = FlowStatus::connect_failed;
      return flow;
    }
    gbps *= (1 - 0.02 * random_.fraction()) * (fault_ == "slow" && src == faulty ? 0.5 : 1);
    flow.ops = static_cast<std::int64_t>(gbps / 8e-9 * seconds()) / settings().size;
    flow.bytes = flow.src_bytes = *flow.ops * settings().size;
    flow.src_total_bytes = (*flow.ops + *flow.ops / 10 + random_.below(8)) * settings().size;
    flow.gbps = gigabits_per_second(static_cast<double>(*flow.bytes), seconds());
    const auto fewest = *flow.ops / 100 - random_.below(2);
    flow.worst_gbps =
        gigabits_per_second(static_cast<double>(fewest * settings().size), seconds() / 100);
    flow.longest_stall_us = to_microseconds(5 * millisecond + random_.below(millisecond));
    return flow;
  }

  void feed_samples(std::int32_t window) {
    const Nanos step = asked().window.interval;
    const auto count = asked().window.duration / step;
    feed<Sample>(count, [&](Rank rank, auto& rows) {
      for (std::int64_t interval = 0; interval < count; ++interval) {
        const auto ops =
            static_cast<std::int64_t>(nic_gbps / 8) * step / settings().size - random_.below(100);
        rows.push_back({0, window, 0, rank, Direction::tx, std::nullopt, Phase::window,
                        to_seconds(interval * step), to_seconds(step), ops * settings().size, ops});
      }
    });
  }

  void run_window(std::int32_t window) {
    const auto round = static_cast<std::int32_t>(window % asked().rounds);
    const auto repeat = static_cast<std::int32_t>(window / asked().rounds);
    const Step step = coordinator_ ? coordinator_->next_step({}) : Step();
    if (coordinator_) sink_ = &coordinator_->begin_window(step, asked());
    feed_samples(window);
    const FlowMap flows(table_, asked().workloads[0], round);
    const auto flows_each = std::max<std::int64_t>(1, std::ssize(flows.targets(0)));
    feed<FlowRecord>(flows_each, [&](Rank src, auto& rows) {
      const Ranks targets = flows.targets(src);
      for (const Rank dst : targets)
        rows.push_back(make_flow(window, src, dst, nic_gbps / static_cast<double>(targets.size())));
    });
    feed<WorkerRecord>(1, [&](Rank rank, auto& rows) {
      rows.push_back({window, 0, rank, true, 1.0, 0.1 * random_.fraction()});
    });
    feed<PlacementRecord>(1, [&](Rank rank, auto& rows) {
      rows.push_back({window, rank, 0, 0, "0-7", "the NIC's"});
    });
    feed<TimingRecord>(1, [&](Rank rank, auto& rows) {
      rows.push_back({.window = window, .rank = rank, .clock_offset_us = random_.fraction()});
    });
    if (!coordinator_) return;
    sink_->close({.window = window,
                  .repeat = repeat,
                  .seconds = seconds(),
                  .warmup_seconds = 1,
                  .cooldown_seconds = 0.1,
                  .round = round});
  }

  Messenger messenger_;
  Random random_{static_cast<std::uint64_t>(messenger_.rank())};
  std::string fault_;
  Scenario scenario_;
  std::vector<Endpoint> endpoints_;
  EndpointTable table_;
  Placement placement_;
  std::optional<Coordinator> coordinator_;
  RowSink* sink_ = nullptr;
};

}  // namespace

int main(int count, char** words) try {
  const LauncherEnvironment launch = read_launch();
  if (count < 3 || launch.size < 2)
    throw InputError("usage: mpirun -np RANKS made_up_cluster HOSTS FAULT [SETTING=VALUE...]");
  std::vector<FlagValue> flags{{"progress", "off"}, {"rank_timeout", "10min"}};
  for (int word = 3; word < count; ++word) {
    const Strings parts = split(words[word], '=');
    flags.push_back({parts.at(0), parts.at(1)});
  }
  const MpiSession mpi(launch, 60 * second);
  const Nanos began = monotonic_now();
  MadeUpCluster(static_cast<int>(parse_count(words[1])), words[2], flags).run();
  if (launch.rank == 0)
    fmt::print(stderr, "{} {}\n", to_seconds(monotonic_now() - began), peak_bytes());
  MpiSession::finish(ExitStatus::pass);
} catch (const std::exception& error) {
  print_error(error.what());
  return static_cast<int>(status_of(error));
}
