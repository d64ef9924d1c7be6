#pragma once

// This folder gives each rank its NIC, rail, GPU and cores before any traffic, and finds the ranks
// and cases that cannot run.

#include "cluster/messenger.hpp"
#include "host/binding.hpp"
#include "host/counters.hpp"
#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// Where this rank runs, and what it knows of the others.
struct Placement {
  ChosenNic nic;
  Binding binding;
  /// The ranks that share this one's cores, itself included, even if they are in other containers.
  Ranks on_machine;
  bool first_on_host{};
  CounterSelection counter_selection;
  std::shared_ptr<const EndpointTable> table;
  std::optional<double> fastest_link_gbps;
  bool cluster_has_rdma{};
  /// The subnet of `fabric` that this rank discovered through `nic.port`, and so may read again.
  /// Each discovered subnet has one such rank, and a subnet that only a file gave has none.
  std::optional<std::int32_t> reads_subnet;

  // These are filled in only on rank 0.
  std::vector<Endpoint> endpoints;
  FabricMap fabric;
  StoredPlan plan;
  std::vector<EnvironmentRecord> environment;
  std::vector<CounterName> counter_names;
  Strings warnings;
  std::vector<Finding> findings;
};

/// Gives every rank its NIC and rail, and surveys the hosts. Every rank must call it. In a retest,
/// rank 0 has the `usual` NICs of the first run.
Placement place_ranks(Messenger& messenger, const Scenario& scenario, const HostNames& names,
                      const std::vector<Endpoint>& usual);

/// Makes `table` that of the placement, and has messages name the ranks by it.
void use_table(Messenger& messenger, EndpointTable table, Placement& placement);

}  // namespace fabricmark
