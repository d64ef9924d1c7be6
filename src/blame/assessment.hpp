#pragma once

// Gives each observation its symptom, by what is usual for flows like it.

#include "blame/parameters.hpp"
#include "blame/sharing.hpp"
#include "model/finding_kinds.hpp"

namespace fabricmark {

/// The flow failed, which neither chance nor other traffic explains.
constexpr bool is_broken(FindingKind symptom) {
  return symptom == FindingKind::unreachable || symptom == FindingKind::corrupting;
}

/// The flow failed or stalled. Unlike slowness and loss, a later good window does not undo that.
constexpr bool is_broken_or_stalled(FindingKind symptom) {
  return is_broken(symptom) || symptom == FindingKind::intermittent;
}

constexpr bool is_graver(FindingKind symptom, FindingKind than) {
  using enum FindingKind;
  constexpr std::array mildest_first{none, slow, lossy, intermittent, corrupting, unreachable};
  return std::ranges::find(mildest_first, symptom) > std::ranges::find(mildest_first, than);
}

/// A cause that explains a symptom without a new faulty part.
enum class OtherCause : std::int8_t { none, foreign_traffic, worker, rails_apart, degraded_link };

/// The judgement of one observation: its symptom, and how far that can be trusted.
struct Assessment {
  const Observation* observed{};
  FindingKind symptom{};
  OtherCause other_cause{};
  /// These are its score as a share of the usual one, and the usual figure, if speed is judged.
  double share = NAN;
  double usual = NAN;
  /// It has no symptom, and is further from being slow than noise reaches.
  bool good{};
  /// It lifts suspicion from the NIC of its transmitter, and from that of its receiver.
  std::array<bool, 2> clears_nics{};
  /// It shows each of them to be fast enough for a verdict in its favour.
  std::array<bool, 2> keeps_up{true, true};
  /// This is the share of a healthy rate that each reached, or NaN if our own load may have set it.
  std::array<double, 2> nic_shares{NAN, NAN};
  /// Another flow of ours is likely to have slowed it, or at least may have.
  bool contended{};
  bool may_have_collided{};
  bool alone{};
  /// Another flow had one of its hosts.
  bool shares_hosts{};
  /// It shared a host, and the hosts limit their NICs together.
  bool is_limited_by_host{};
  /// It shared its NICs, and so is judged by their totals, which show neither loss nor small
  /// faults.
  bool is_by_totals{};

  /// Nothing of ours kept it from filling the links that it crossed.
  bool could_fill_links() const {
    return observed->exclusive && (observed->retest || !contended) && !is_limited_by_host;
  }
  /// Its symptom is not of our own making, nor another job's.
  bool shows_a_fault() const {
    return symptom != FindingKind::none && other_cause == OtherCause::none &&
           (is_broken_or_stalled(symptom) || !contended);
  }
};

struct Assessments {
  /// Each observation has one assessment, in the same order.
  std::vector<Assessment> all;
  /// These are the scores of a healthy flow of the case, and of one that has its NICs to itself.
  /// They are 0 if no flow shows them.
  double usual_in_case = 0;
  double usual_alone = 0;
  /// This is the score of the latter between two switches.
  double usual_across = 0;
  /// A flow under this share of its peers' score is slow.
  double slow_below = 0;
  /// Some flow that shows `usual_alone` cannot have collided with another.
  bool usual_is_uncontended{};
  /// A NIC reaches its rate only while the rest of its host is idle.
  bool hosts_limit_nics{};
  /// Running one NIC of a host alone would show whether that is so.
  bool hosts_may_limit_nics{};
  /// These ports carried another job's traffic. The value is its largest share.
  std::map<Rank, double> busy_ports;
  /// Slow flows crossed these of the `degraded_links`, or may have.
  std::set<int> slowing_links;
  /// These pairs of rails have reached each other. The lower rail comes first.
  std::set<std::pair<int, int>> connected_rails;

  /// The path joins two rails that no flow has yet got between.
  bool rails_may_be_apart(const Fabric& fabric, const KeyedPath& path) const;
};

std::pair<int, int> rails_of(const Fabric& fabric, const KeyedPath& path);

/// The assessments point into `observations`.
Assessments assess(const Fabric& fabric, const BlameParameters& parameters,
                   std::span<const Observation> observations, std::span<const Sharing> sharing);

}  // namespace fabricmark
