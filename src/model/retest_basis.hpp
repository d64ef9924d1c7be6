#pragma once

// What `fabricmark retest` takes over from the runs before it.

#include "model/fabric_map.hpp"
#include "model/verdicts.hpp"

namespace fabricmark {

/// A run whose open hosts and links a retest took.
struct EarlierRun {
  std::string path;
  std::string started_utc;
  bool is_first{};

  static constexpr const char* table = "retest/earlier_runs";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = EarlierRun;
    return std::tuple{
        column("path", &R::path, "", "its result file, as it was given"),
        column("started_utc", &R::started_utc, "", "when it began"),
        column("is_first", &R::is_first, "", "the retest goes by its scenario and its rates")};
  }
};

/// A host of a retest, and its state before it.
struct RetestHost {
  std::string host;
  HostStanding standing{};

  static constexpr const char* table = "retest/chosen_hosts";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = RetestHost;
    return std::tuple{
        column("host", &R::host, "", "a host that the retest took"),
        column("standing", &R::standing, "", "its state until then; a partner was good")};
  }
};

/// What healthy flows reached in one case of the first run. A retest holds the same case to it.
struct EarlierRate {
  std::int32_t case_id{};
  std::string name;
  Transport transport{};
  double in_case_gbps{};
  double alone_gbps{};
  double across_gbps{};
  std::optional<double> ceiling_gbps;
  double slow_below{};

  static constexpr const char* table = "retest/earlier_rates";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = EarlierRate;
    return std::tuple{
        case_column<R>(),
        column("name", &R::name, "", "the case's name"),
        column("transport", &R::transport, "", "its transport"),
        column("in_case_gbps", &R::in_case_gbps, "Gb/s", "a healthy flow in the case's windows"),
        column("alone_gbps", &R::alone_gbps, "Gb/s",
               "a healthy flow on one path key, with its NICs to itself; 0 if none showed it"),
        column("across_gbps", &R::across_gbps, "Gb/s", "such a flow between two switches"),
        column("ceiling_gbps", &R::ceiling_gbps, "Gb/s",
               "the ceiling that these rates are for; under another, they scale with it"),
        column("slow_below", &R::slow_below, "", "a flow under this share of them is slow")};
  }
};

/// The value of a fact that most hosts have, or most NICs of a rail.
struct UsualFact {
  std::string name;
  /// It is -1 for a fact about hosts.
  std::int32_t rail{};
  std::string value;

  static auto members(auto& self) { return std::tie(self.name, self.rail, self.value); }
};

/// How many GPUs the hosts of one product have. An empty product stands for all hosts.
struct UsualGpuCount {
  std::string product;
  std::int64_t count{};

  static auto members(auto& self) { return std::tie(self.product, self.count); }
};

/// The set-up that the first run's majority had. It takes the place of the retest's own majority.
struct UsualSetUp {
  /// Each rail has a NIC here for each shape of PCIe tree, with the values that were expected.
  std::vector<Endpoint> nics{};
  std::vector<UsualFact> facts{};
  std::optional<std::int64_t> nic_count{};
  std::vector<UsualGpuCount> gpu_counts{};

  static auto members(auto& self) {
    return std::tie(self.nics, self.facts, self.nic_count, self.gpu_counts);
  }
};

/// It is empty in a run that is no retest.
struct RetestBasis {
  std::vector<EarlierRun> runs{};
  std::vector<RetestHost> hosts{};
  std::vector<EarlierRate> rates{};
  /// This is not stored, since the endpoints and the checks say what was expected.
  UsualSetUp set_up{};

  bool is_empty() const { return runs.empty(); }

  static auto members(auto& self) {
    return std::tie(self.runs, self.hosts, self.rates, self.set_up);
  }
};

}  // namespace fabricmark
