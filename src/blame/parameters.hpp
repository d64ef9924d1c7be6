#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "base/port_range.hpp"
#include "blame/nic_side.hpp"
#include "blame/observation.hpp"
#include "blame/thresholds.hpp"

namespace fabricmark {

/// How the total of one NIC side compares with its peers', where it has several flows at once.
struct NicSideComparison {
  /// This is its share of what the NICs in its role would reach if as many of their flows left
  /// their switch, or of what its partners reach with others if that is less. Only this can raise a
  /// suspicion, since the uplinks may be oversubscribed and its partners slow.
  double share = NAN;
  /// This is its share of what they do reach, and only this can clear it.
  double plain_share = NAN;
  /// At least two other hosts have a NIC in its role.
  bool has_peers{};
  /// The NIC limits its flows, as the root of an incast does and its senders do not.
  bool is_bottleneck{};
  /// Nearly all its flows lose far more packets than the rest.
  bool is_lossy{};
  /// It sends into queues that our load overflows, so congestion control decides its share.
  bool is_congested{};
};

/// What healthy flows score, and the share of that under which a flow is slow. A score is 0 if no
/// flow shows it.
struct HealthyScores {
  double in_case = 0;
  double alone = 0;
  double across_switches = 0;
  double slow_below = 0;
};

/// What blame must know of a case beside its observations. Vectors are by NicSide::index.
struct BlameParameters {
  bool verbs{};
  bool timed{};
  bool judges_speed{};
  bool judges_stalls{};
  /// Without a limit, loss is not judged.
  std::optional<double> loss_limit;
  /// A flow alone can fill a queue and lose packets, which pacing then ends.
  bool overflows_queues{};
  bool has_many_packets{};
  /// Each rail is one cable between two hosts, so no flow can join two rails.
  bool rails_are_apart{};

  /// A flow is slow, and fails, below these shares of the usual flow's score.
  double slow_below = threshold::slow;
  double fails_below = threshold::failing;
  /// A NIC is cleared only from this share on. It is 0 for latencies, and where a stated floor says
  /// what is enough.
  double clears_from = 0;
  /// Every flow should score `floor`, and must score `failing_floor`. A score is a rate, as a share
  /// of its ceiling if there are `ceilings`, or else the inverse of a latency.
  double floor = 0;
  double failing_floor = 0;
  /// Nobody stated the floors, so they give way where the usual flow is a little under its ceiling.
  bool has_default_floors{};
  std::vector<double> ceilings;
  /// The run that is retested had these in the same case. No flow is held to less.
  std::optional<HealthyScores> earlier;
  /// The PCIe tree shows that NICs of one host cannot all reach their ceilings at once.
  bool hosts_limit_nics{};
  /// The tree is hidden, so only a NIC that runs alone can show that.
  bool may_hide_a_limit{};
  /// In the case itself, some NIC had several flows one way at once.
  bool shares_nics{};
  /// There are no totals unless flows share NICs and their speed is judged.
  std::vector<NicSideComparison> totals;
  /// Each port counted its link going down so many times.
  std::map<Rank, std::int64_t> link_downs;

  /// Blame may run so many windows of retests. 0 also turns traces off.
  std::int64_t retests{};
  /// New keys must stay within the run's data_ports, if it has any.
  std::optional<PortRange> ports;
  /// It is this case's job to try every link between switches, and every NIC by a flow of its own.
  bool surveys_links{};
  /// The first such case tries each until it keeps up. Later ones only look for new faults.
  bool is_first_survey{};
  /// An earlier case has cleared these sides. It is empty if none has.
  std::vector<bool> cleared_before;
  /// Earlier cases have accused these parts.
  std::vector<Finding> known_faults;
  /// The set-up has found these cables between switches to be narrow or slow. The FaultLocator
  /// turns them into the numbers of both their links.
  std::vector<Finding> degraded_cables;
  std::set<int> degraded_links;
  /// These endpoints may have lost flows, since such parts rested.
  std::set<Rank> left_without_flows;

  double stated_floor() const { return has_default_floors ? 0 : failing_floor; }
  /// Returns the score that the usual flow needs.
  double usual_floor() const { return has_default_floors ? threshold::usual_of_ceiling : floor; }
  /// Returns the usual flow's score, raised to the ceiling where default floors give way.
  double as_floors_count(double usual) const {
    return has_default_floors && usual >= usual_floor()
               ? std::max(usual, threshold::best_of_ceiling)
               : usual;
  }
};

}  // namespace fabricmark
