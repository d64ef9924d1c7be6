#pragma once

// A cluster on a simulated fabric. It goes through the real schedule, tally, blame and judgement;
// only the traffic and the traces are made up.

#include <functional>
#include <numbers>
#include <span>

#include "blame/part.hpp"
#include "fabric/ceiling.hpp"
#include "fabric/expected_links.hpp"
#include "output/case_text.hpp"
#include "output/finding_text.hpp"
#include "patterns/flow_map.hpp"
#include "scenario/scenario.hpp"
#include "settings/settings_record.hpp"
#include "tests/unit/simulated_fabric.hpp"
#include "transport/transport_info.hpp"
#include "verdict/host_classifier.hpp"
#include "verdict/retest_driver.hpp"

namespace fabricmark {

/// What `--topology` says, or with `subnet` what discovery finds on InfiniBand.
enum class Topo { none, leaves, cables, dumped_subnet, subnet };

/// What happens to a flow beside what the fabric does to it.
struct Fate {
  double speed = 1;
  FlowStatus status = FlowStatus::ok;
  double loss = 0;
  double stall_us = 10;
  double paused_us = 0;
  /// What another job sends to its receiver, as a share of a NIC's rate.
  double foreign = 0;
  /// Its receiver's port counts its link going down.
  bool link_down = false;
  /// The share of its packets that arrive out of order, and are placed all the same.
  double reordered = 0;
};

struct Situation {
  Rank from{};
  Rank to{};
  bool retest{};
  RetestTraffic traffic{};
  std::int32_t window{};
  /// All flows of its window.
  std::span<const KeyedPath> flows{};
};

class SimulatedCluster {
 public:
  using World = std::function<Fate(const Situation&)>;
  static constexpr double healthy_gbps = 389;
  static constexpr int mtu = 4096;
  static constexpr int interface_mtu = 9000;

  SimulatedCluster(const FabricShape& shape, Topo topology, const std::string& scenario)
      : fabric(shape), asked(load_scenario({"s.json", scenario, {}}, Transport::rc).cases.at(0)) {
    for (Rank rank = 0; rank < shape.hosts * shape.rails; ++rank) {
      const int rail = rank % shape.rails;
      header.endpoints.push_back(
          {.rank = rank,
           .host = fmt::format("gpu{:03}", rank / shape.rails),
           .device = fmt::format("mlx5_{}", rail),
           .rail = rail,
           .rdma_device = fmt::format("mlx5_{}", rail),
           .link_layer = "RoCE",
           .link_gbps = 400,
           .pci_address = fmt::format("0000:{:02x}:00.0", rail),
           .mtu = mtu,
           .gid_kind = "RoCE v2 IPv4",
           .cable = std::to_string(rail),
           .interface_mtu = interface_mtu,
           .switch_name = topology == Topo::none ? "" : fabric.names[fabric.leaf_of(rank)]});
    }
    if (topology == Topo::cables) header.fabric.cables = fabric.cables();
    if (topology != Topo::subnet && topology != Topo::dumped_subnet) return;
    fabric.shape.routes_by_destination = true;
    header.fabric = fabric.subnet(topology == Topo::dumped_subnet ? Routing::unknown
                                  : shape.sprays                  ? Routing::adaptive
                                                                  : Routing::by_table);
    for (Endpoint& each : header.endpoints) each.lid = SimulatedFabric::lid_of(each.rank);
    for (int wire = fabric.first_trunk; wire < std::ssize(fabric.wires); ++wire) {
      const CableRecord& cable = header.fabric.cables[wire - fabric.first_trunk];
      fabric.wires[wire].port = cable.port;
      fabric.wires[wire].to_port = cable.to_port;
    }
  }

  /// On one switch, without a topology.
  SimulatedCluster(int hosts, int rails, const std::string& scenario)
      : SimulatedCluster({hosts, rails}, Topo::none, scenario) {}

  /// By round.
  std::vector<std::vector<KeyedPath>> schedule() const {
    std::vector<EndpointInfo> infos;
    for (const Endpoint& each : header.endpoints)
      infos.push_back({each.host, each.device, each.rail, each.link_gbps, "", each.switch_name});
    const EndpointTable table(infos);
    std::vector<std::vector<KeyedPath>> rounds(rounds_of(table, asked.workloads[0]));
    for (std::size_t round = 0; round < rounds.size(); ++round) {
      const FlowMap map(table, asked.workloads[0], static_cast<std::int64_t>(round));
      for (Rank src = 0; src < table.size(); ++src) {
        for (const Rank dst : map.targets(src)) rounds[round].push_back({src, dst});
      }
    }
    return rounds;
  }

  Judgement run(const World& world = [](const Situation&) { return Fate(); }) {
    expect_links(header.endpoints, {});
    auto rounds = schedule();
    for (int repeat = 1; repeat < asked.window.repeat; ++repeat)
      std::ranges::copy(schedule(), std::back_inserter(rounds));
    const WorkloadSettings& settings = asked.workloads[0].settings;
    header.cases = {{0, "test", "test", static_cast<std::int32_t>(rounds.size())}};
    header.workloads = {{0, 0, "test", settings.pattern.name, settings.transport, settings.op,
                         settings.size, settings.pattern.rails, false,
                         settings_record(asked.window, settings)}};
    tally.emplace(header, 0);
    for (auto& flows : rounds) {
      if (is_read())
        std::ranges::for_each(flows, [](KeyedPath& each) { std::swap(each.from, each.to); });
      feed(*tally, flows, world, {.window = windows_++}, seconds, 1);
    }

    blame_time = 0;
    const auto timed = [&](auto&& step) {
      const Nanos began = monotonic_now();
      step();
      blame_time += monotonic_now() - began;
    };
    if (!case_judge) case_judge.emplace(header, case_wording()).remember_set_up(set_up);
    std::optional<RetestDriver> retesting;
    timed([&] { retesting.emplace(*case_judge, *tally, asked); });
    while (!retesting->plan().is_empty()) {
      const RetestPlan plan = retesting->plan();
      if (plan.reads_tables) {
        FabricMap now = fabric.sweeps == 0 ? header.fabric : fabric.subnet(Routing::by_table);
        if (!answers_management) now.forwarding.clear();
        ++readings;
        timed([&] { retesting->add_tables(now, windows_ - 1); });
        continue;
      }
      if (plan.traces.empty()) {
        CaseTally retest(header, 0);
        feed(retest, plan.flows, world,
             {.retest = true, .traffic = plan.traffic, .window = windows_++},
             to_seconds(plan.duration), plan.traffic == RetestTraffic::paced ? 0.5 : 1);
        timed([&] { retesting->add_window(retest); });
        continue;
      }
      std::vector<TraceRecord> traces;
      for (const KeyedPath& path : plan.traces)
        traces.emplace_back(fabric.trace(path)).transport = settings.transport;
      timed([&] { retesting->add_traces(traces); });
    }
    retest_windows = retesting->windows();
    Judgement judgement;
    timed([&] { judgement = retesting->judge(); });
    return judgement;
  }

  /// A letter for each host: good, bad or untested.
  std::string classifier(const Judgement& judgement) const {
    HostClassifier hosts(header);
    hosts.add_case(*tally, judgement);
    std::string letters;
    for (const HostState& host : hosts.judge_run({asked}, {}, false).hosts)
      letters += name_of(host.standing)[0];
    return letters;
  }

  SimulatedFabric fabric;
  RunHeader header;
  Case asked;
  std::vector<Finding> set_up;
  double noise = 0;
  /// Every worker is busy all the time, as TCP's are on a fast NIC.
  bool is_cpu_bound = false;
  double seconds = 10;
  Random random{1};
  bool answers_management = true;

  std::optional<CaseJudge> case_judge;
  std::optional<CaseTally> tally;
  std::map<int, std::int64_t> bytes_on_wires;
  Nanos blame_time = 0;
  std::int64_t retest_windows = 0;
  int readings = 0;

 private:
  double gaussian() {
    return std::sqrt(-2 * std::log(1 - random.fraction())) *
           std::cos(2 * std::numbers::pi * random.fraction());
  }

  /// The flows run in the direction of their data, which a read's initiator receives.
  bool is_read() const { return asked.workloads[0].settings.op == Operation::read; }

  bool is_verbs_case() const {
    return transport_info(asked.workloads[0].settings.transport).uses_rdma_port();
  }

  PathKey draw_key() {
    const auto label = static_cast<std::int32_t>(random.below(distinct_labels));
    return {roce_port_base + 1 + label, is_verbs_case() ? roce_port : 40000};
  }

  /// A sprayed flow is many thin ones, of which the slowest holds the others up.
  std::vector<Fate> cross_fabric(const std::vector<KeyedPath>& flows, std::vector<Fate> fates) {
    const int strands = fabric.shape.sprays ? 16 : 1;
    std::vector<SimulatedFabric::Wires> routes;
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      const KeyedPath& path = flows[flow];
      const KeyedPath back{path.to, path.from, path.key.reversed(is_verbs_case())};
      for (int strand = 0; strand < strands; ++strand) {
        const auto salt =
            fabric.shape.sprays ? static_cast<std::int64_t>(random.below(1 << 30)) : 0;
        const double loss = fabric.loss_on(routes.emplace_back(fabric.route(path, salt)));
        fates[flow].loss += loss / strands;
        if (loss == 1 || fabric.loss_on(fabric.route(back, salt)) == 1)
          fates[flow].status = FlowStatus::stalled;
      }
      if (fates[flow].status == FlowStatus::stalled)
        std::fill(routes.end() - strands, routes.end(), SimulatedFabric::Wires());
    }
    const auto rates = fabric.share_out(routes);
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      const auto first = rates.begin() + static_cast<std::ptrdiff_t>(flow) * strands;
      fates[flow].speed *= std::max(0.0, strands * *std::min_element(first, first + strands));
    }
    return fates;
  }

  void feed(CaseTally& into, std::vector<KeyedPath> flows, const World& world, Situation situation,
            double length, double pace) {
    const WorkloadSettings& settings = asked.workloads[0].settings;
    const std::int32_t window = situation.window;
    std::ranges::sort(flows, {}, [&](const KeyedPath& each) {
      return is_read() ? KeyedPath{each.to, each.from, each.key} : each;
    });
    situation.flows = flows;
    std::vector<Fate> fates;
    for (KeyedPath& path : flows) {
      if (!fabric.shape.routes_by_destination && !path.key.has_ports()) path.key = draw_key();
      situation.from = path.from;
      situation.to = path.to;
      fates.push_back(world(situation));
    }
    fates = cross_fabric(flows, fates);
    Ceiling ceiling(header.endpoints, settings);
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      auto [src, dst, key] = flows[flow];
      if (is_read()) std::swap(src, dst);
      const Fate& fate = fates[flow];
      // Go-back-N resends much for each packet that is lost.
      const double recovery =
          settings.transport == Transport::rc ? 1 + 50 * fate.loss : 1 + fate.loss;
      const double gbps = is_failure(fate.status)
                              ? 0
                              : pace * healthy_gbps * fate.speed * (1 - fate.foreign) / recovery *
                                    (1 + noise * gaussian());
      const auto bytes = static_cast<std::int64_t>(gbps * 1e9 / 8 * length);
      const auto losses = static_cast<std::int64_t>(fate.loss * static_cast<double>(bytes) /
                                                    (is_verbs_case() ? mtu : interface_mtu));
      into.add(FlowRecord{.window = window,
                          .src = src,
                          .dst = dst,
                          .status = fate.status,
                          .bytes = bytes,
                          .ops = bytes / settings.size,
                          .gbps = gbps,
                          .seconds = length,
                          .retransmits = is_verbs_case() ? std::nullopt : std::optional(losses),
                          .longest_stall_us = fate.stall_us});
      into.add(PathRecord{window, 0, src, dst, 0, key.src_port, key.dst_port, fate.status, bytes});
      for (const auto& [rank, meaning, change] :
           {std::tuple(src, Meaning::sequence_error, is_verbs_case() ? losses : 0),
            {dst, Meaning::sequence_error, is_verbs_case() ? losses : 0},
            {dst, Meaning::sequence_error,
             static_cast<std::int64_t>(fate.reordered * static_cast<double>(bytes) / mtu)},
            {dst, Meaning::link_down, fate.link_down ? 1 : 0}}) {
        if (change > 0)
          into.add(CounterRecord{.window = window,
                                 .rank = rank,
                                 .port = "mlx5",
                                 .name = std::string(name_of(meaning)),
                                 .meaning = meaning,
                                 .change = change});
      }
      if (fate.paused_us > 0)
        into.add(TimingRecord{.window = window, .rank = dst, .paused_us = fate.paused_us});
      if (fate.foreign > 0) {
        into.add(PortTraffic{window, src, Direction::tx, true, bytes, bytes});
        into.add(PortTraffic{
            window, dst, Direction::rx, true, bytes,
            static_cast<std::int64_t>(static_cast<double>(bytes) / (1 - fate.foreign))});
      }
      ceiling.add_flow(src, dst);
      for (const int wire : fabric.route(flows[flow])) bytes_on_wires[wire] += bytes;
    }
    for (const CeilingRecord& row : ceiling.records()) into.add(row);
    for (const Endpoint& each : header.endpoints) {
      if (is_cpu_bound)
        into.add(WorkerRecord{.window = window, .rank = each.rank, .busy_share = 1});
    }
    into.add(WindowRecord{.window = window,
                          .seconds = length,
                          .warmup_seconds = 1,
                          .cooldown_seconds = 0.1,
                          .round = window,
                          .retest = situation.retest});
  }

  std::int32_t windows_ = 0;
};

}  // namespace fabricmark
