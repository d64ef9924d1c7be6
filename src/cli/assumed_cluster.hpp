#pragma once

#include "model/scenario.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// The cluster that a run would find, as far as this host can tell.
struct AssumedCluster {
  std::vector<EndpointInfo> infos;
  Strings hosts;
  Strings devices;
  std::optional<double> link_gbps;
  Transport automatic = Transport::automatic;
};

/// Takes every host to be like this one. `ranks` is the text of --ranks, or empty.
AssumedCluster assume_cluster(const Scenario& scenario, const std::string& ranks);
/// Takes each host's own devices from `devices`.
AssumedCluster listed_cluster(const Scenario& scenario, const std::string& ranks);
/// Takes the cluster to have these endpoints, such as those of a survey.
AssumedCluster cluster_of(const std::vector<EndpointInfo>& infos);

/// Returns the cluster's endpoints, and lays the scenario's cases out on them.
EndpointTable lay_out_on(const AssumedCluster& cluster, const HostNames& names, Scenario& scenario);
/// Does so without a survey. The resolver is asked only if the scenario seems to use other names.
EndpointTable lay_out_without_survey(const AssumedCluster& cluster, Scenario& scenario);

}  // namespace fabricmark
