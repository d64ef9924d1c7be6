#pragma once

#include <set>
#include <vector>

#include "base/host_names.hpp"
#include "base/text.hpp"
#include "model/endpoint.hpp"

namespace fabricmark {

using Ranks = std::vector<Rank>;

/// Splits a name into HOST and ":DEVICE", which may be empty. An IPv6 address stands for a whole
/// host.
std::pair<std::string, std::string> split_endpoint(const std::string& name);

/// The endpoints as hosts × rails. On a single host, each endpoint counts as a host on rail 0.
class EndpointTable {
 public:
  /// Hosts are numbered as in `host_order`, or else by their lowest rank. `names` has their
  /// aliases.
  explicit EndpointTable(std::vector<EndpointInfo> infos, const Strings& host_order = {},
                         HostNames names = {});

  Rank size() const { return static_cast<Rank>(infos_.size()); }
  int host_count() const { return static_cast<int>(ranks_by_host_.size()); }
  const EndpointInfo& info(Rank rank) const { return infos_[rank]; }
  int host_of(Rank rank) const { return host_of_[rank]; }
  int rail_of(Rank rank) const { return rail_of_[rank]; }
  const Ranks& ranks_on(int host) const { return ranks_by_host_[host]; }
  const HostNames& names() const { return names_; }

  /// Lets a selection name these hosts and HOST:DEVICE, which were expected but have no rank.
  void excuse(const Strings& absent);
  bool is_excused(const std::string& name) const;
  const std::set<std::string>& excused() const { return excused_; }

  /// Call it where each rail is one cable, so that no flow can cross from one to another.
  void keep_rails_apart() { rails_are_apart_ = true; }
  bool rails_are_apart() const { return rails_are_apart_; }

  void set_switch(Rank rank, const std::string& name) { infos_[rank].switch_name = name; }
  /// Call it on a table that stands in for that of a run which will discover its switches.
  void await_switches() { awaits_switches_ = true; }
  bool awaits_switches() const { return awaits_switches_; }

 private:
  std::vector<EndpointInfo> infos_;
  std::vector<int> host_of_;
  std::vector<int> rail_of_;
  std::vector<Ranks> ranks_by_host_;
  HostNames names_;
  std::set<std::string> excused_;
  bool rails_are_apart_ = false;
  bool awaits_switches_ = false;
};

}  // namespace fabricmark
