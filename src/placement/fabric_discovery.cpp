#include "placement/fabric_discovery.hpp"

#include <algorithm>
#include <iterator>

#include "cluster/collectives.hpp"
#include "discovery/subnet_readers.hpp"
#include "fabric/topology/topology.hpp"
#include "model/scenario.hpp"
#include "output/discovery_text.hpp"
#include "output/subnet_text.hpp"
#include "placement/cabling.hpp"

namespace fabricmark {
namespace {

/// The state is rank 0's, and stays empty on the others.
class FabricMapping {
 public:
  FabricMapping(Messenger& messenger, Placement& placement)
      : messenger_(messenger), placement_(placement), endpoints_(placement.endpoints) {
    for (const Endpoint& each : endpoints_) {
      nics_.push_back({each.host, each.device, placement.table->info(each.rank).alias, each.address,
                       each.guid, each.mac});
    }
  }

  void read_plan(const Scenario& scenario, const Strings& files) {
    agree_with_root(messenger_, [&] {
      if (!placement_.plan.is_empty()) {
        plan_ = placement_.plan.map();
        match_nics(plan_, nics_, names());
        return;
      }
      TopologyReading reading =
          files.empty() ? read_run_topology(scenario, nics_, names())
                        : read_topology_files(files, {nics_, scenario.run.exclude, names()});
      add_notes(reading.notes);
      plan_ = std::move(reading.map);
      placement_.plan = StoredPlan::of(plan_);
    });
  }

  /// A few ranks find out at once whether they may, and then read one after another, each only if
  /// no earlier reading has its NIC.
  void read_subnets() {
    SubnetReaders readers(endpoints_);
    for (Ranks asked; !(asked = broadcast(messenger_, readers.candidates())).empty();) {
      const auto refusals = ask(asked, check_subnet_access);
      for (std::size_t place = 0; place < asked.size(); ++place) {
        Ranks reader;
        if (is_root() && refusals[place]) {
          readers.take(asked[place], {refusals[place]});
        } else if (is_root() && !readers.is_on_known_subnet(asked[place])) {
          reader = {asked[place]};
        }
        for (auto& subnet : ask(broadcast(messenger_, reader), discover_subnet)) {
          if (is_root()) readers.take(asked[place], std::move(subnet));
        }
      }
    }
    take_subnets(readers);
  }

  void read_lldp() {
    std::vector<LldpNic> heard;
    agree(messenger_, [&] {
      const ChosenNic& nic = placement_.nic;
      const Sysfs sysfs;
      const auto mac = nic.interface ? mac_of(sysfs, nic.interface->name) : "";
      if (mac.empty() || !nic.problem.empty()) return;
      const EndpointInfo& own = placement_.table->info(messenger_.rank());
      heard.push_back({own.host, own.device, mac, messenger_.rank(),
                       ask_lldpd(lldp_interfaces(sysfs, nic.interface->name), keep_alive_)});
    });
    heard = gather(messenger_, std::move(heard));
    agree_with_root(messenger_, [&] {
      LldpMap lldp = map_lldp(heard, names());
      add_notes(lldp_notes(heard, lldp));
      found_.add(std::move(lldp.map));
      bonds_ = std::move(lldp.bonds);
    });
  }

  void trace_fabric(const PathTracer& trace) {
    DiscoveryTraces& traces = found_.traces;
    traces.subnets = gather(messenger_, Strings{wiring_of(placement_.nic, {}).subnet});
    std::vector<KeyedPath> paths;
    agree_with_root(messenger_, [&] {
      // A bond's traces leave by either of its leaves.
      for (const auto& [rank, switches] : bonds_) traces.subnets[rank].clear();
      paths = choose_traces(endpoints_, traces.subnets, found_.map, plan_);
    });
    if (!any_rank(messenger_, !paths.empty())) return;
    traces.records = trace(paths);
    std::ranges::move(trace(choose_repeats(paths)), std::back_inserter(traces.records));
  }

  CablingCheck finish(PlanUse use) {
    JoinedFabric joined;
    Strings leaves;
    agree_with_root(messenger_, [&] {
      if (found_.map.is_empty() && plan_.is_empty() && found_.traces.records.empty()) return;
      joined = join_fabric(std::move(found_), std::move(plan_), endpoints_, use);
      add_notes(plan_notes(joined, endpoints_));
      placement_.fabric = std::move(joined.map);
      for (const auto* row : rows_by_rank(placement_.fabric, endpoints_))
        leaves.push_back(row != nullptr ? row->switch_name : "");
      for (const auto& [rank, switches] : bonds_) leaves[rank] = join(switches, "+");
    });
    leaves = broadcast(messenger_, leaves);
    if (leaves.empty()) return joined.check;
    EndpointTable table = *placement_.table;
    for (Rank rank = 0; rank < table.size(); ++rank) table.set_switch(rank, leaves[rank]);
    use_table(messenger_, std::move(table), placement_);
    return joined.check;
  }

 private:
  bool is_root() const { return messenger_.rank() == 0; }
  const HostNames& names() const { return placement_.table->names(); }

  void add_notes(const Strings& notes) {
    std::ranges::copy(notes, std::back_inserter(placement_.warnings));
  }

  /// Has `ranks`, which must be in order, put a question to their subnets. Rank 0 gets the answers.
  template <class Answer>
  std::vector<Answer> ask(const Ranks& ranks,
                          Answer (*question)(const std::string&, int, const KeepAlive&)) {
    std::vector<Answer> answers;
    agree(messenger_, [&] {
      const auto& port = placement_.nic.port;
      if (std::ranges::count(ranks, messenger_.rank()) > 0)
        answers.push_back(question(port->device, port->number, keep_alive_));
    });
    return gather(messenger_, std::move(answers));
  }

  void take_subnets(const SubnetReaders& readers) {
    Ranks by_subnet;
    agree_with_root(messenger_, [&] {
      for (const auto& [reader, subnet] : readers.readings()) {
        add_notes(subnet_gap_notes(subnet));
        found_.add_subnet(subnet, static_cast<std::int32_t>(by_subnet.size()));
        by_subnet.push_back(reader);
      }
      if (!by_subnet.empty()) match_nics(found_.map, nics_, names());
      std::vector<HostRefusal> refusals;
      for (const auto& [rank, refusal] : readers.refusals()) {
        refusals.emplace_back(endpoints_[rank].host, refusal);
        found_.add_refusal(refusal);
      }
      add_notes(subnet_notes(refusals));
    });
    by_subnet = broadcast(messenger_, by_subnet);
    if (const auto own = std::ranges::find(by_subnet, messenger_.rank()); own != by_subnet.end())
      placement_.reads_subnet = static_cast<std::int32_t>(own - by_subnet.begin());
  }

  Messenger& messenger_;
  Placement& placement_;
  std::vector<Endpoint>& endpoints_;
  const KeepAlive keep_alive_ = [this] { messenger_.poll(); };
  std::vector<RunNic> nics_;
  FabricMap plan_;
  FoundFabric found_;
  std::map<Rank, Strings> bonds_;
};

}  // namespace

CablingCheck map_fabric(Messenger& messenger, const Scenario& scenario, const Strings& plan_files,
                        const PathTracer& trace, Placement& placement) {
  if (!scenario.run.discovers() && scenario.run.topology.empty()) return {};
  FabricMapping mapping(messenger, placement);
  mapping.read_plan(scenario, plan_files);
  // Cables from host to host have no switch to ask.
  if (scenario.run.discovers() && !placement.table->rails_are_apart()) {
    mapping.read_subnets();
    mapping.read_lldp();
    mapping.trace_fabric(trace);
  }
  return mapping.finish(plan_files.empty() ? PlanUse::complete : PlanUse::check);
}

}  // namespace fabricmark
