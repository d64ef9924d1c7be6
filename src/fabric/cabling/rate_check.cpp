#include <algorithm>

#include "fabric/cabling/peer_checks.hpp"
#include "fabric/expected_links.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

/// How the links of some group have trained.
class RatesOfLinks {
 public:
  void add(const LinkRate& rate) {
    if (!rate.gbps) return;
    auto& [example, count] = by_gbps_.try_emplace(*rate.gbps, rate, 0).first->second;
    ++count;
    ++total_;
  }

  /// These count the links other than the one of that rate.
  int others() const { return total_ - 1; }
  int faster_than(const LinkRate& rate) const {
    int faster = 0;
    for (const auto& [gbps, its] : by_gbps_)
      faster += falls_short(rate.gbps, {gbps}) ? its.second : 0;
    return faster;
  }
  bool is_mostly_faster(const LinkRate& rate) const {
    return others() > 0 && 2 * faster_than(rate) >= others();
  }
  /// Faults are rare, so many links of one rate are a class of their own.
  bool has_class_of(const LinkRate& rate) const {
    const int alike = by_gbps_.at(*rate.gbps).second;
    return alike > 2 && 5 * alike >= total_;
  }
  LinkRate commonest_above(const LinkRate& rate) const {
    return std::max_element(by_gbps_.upper_bound(*rate.gbps), by_gbps_.end(),
                            [](auto& a, auto& b) { return a.second.second < b.second.second; })
        ->second.first;
  }

 private:
  std::map<double, std::pair<LinkRate, int>> by_gbps_;
  int total_ = 0;
};

/// What the peers of a link say of its rate.
struct PeerOpinion {
  /// These run faster, and no design explains that.
  const RatesOfLinks* faster = nullptr;
  /// Its peers run as it does, as they would with a slower kind of cable.
  bool is_usual{};
  bool has_any{};
};

struct JudgedRates {
  std::vector<CablingFault> faults{};
  std::int64_t checked{};
};

/// Says whether anything tells what rate a link should have.
bool has_reference(const LinkRate& rate, const LinkRate& planned, const PeerOpinion& peers) {
  return peers.has_any || planned.gbps || rate.enabled_lanes || !rate.enabled_speed.empty();
}

/// No port is split into single lanes where its peers are not.
PeerOpinion with_single_lanes(PeerOpinion opinion, const LinkRate& rate, const RatesOfLinks& all) {
  if (rate.lanes == 1 && all.is_mostly_faster(rate) && all.commonest_above(rate).lanes > 1)
    return {&all, false, true};
  return opinion;
}

std::optional<CablingFault> judge_link_rate(const LinkRate& rate, const LinkRate& planned,
                                            bool is_meant, const PeerOpinion& peers) {
  const auto fault = [&](CablingReference reference, const LinkRate& expected) {
    const bool is_narrow = rate.lanes && expected.lanes > rate.lanes;
    return CablingFault{.kind = is_narrow ? FindingKind::narrow_link : FindingKind::slow_link,
                        .reference = reference,
                        .severity = Verdict::fail,
                        .rate = rate,
                        .expected_rate = expected};
  };
  if (falls_short(rate.gbps, planned.gbps)) return fault(CablingReference::plan, planned);
  if (planned.gbps && is_meant && rate.lanes != 1) return std::nullopt;
  if (rate.lanes && (!peers.is_usual || (rate.lanes == 1 && rate.enabled_lanes > 1))) {
    const LinkRate enabled =
        infiniband_rate(rate.enabled_lanes.value_or(*rate.lanes),
                        rate.enabled_speed.empty() ? rate.speed : rate.enabled_speed);
    if (falls_short(rate.gbps, enabled.gbps)) return fault(CablingReference::enabled, enabled);
  }
  if (peers.faster == nullptr) return std::nullopt;
  return fault(CablingReference::peers, peers.faster->commonest_above(rate));
}

LinkRate planned_rate_of(const std::map<int, LinkRate>& rates, int link) {
  return rates.contains(link) ? rates.at(link) : LinkRate();
}

/// An older switch slows all of its own links, so a faulty one is slower than most at one of its
/// ends, and than some at the other.
void check_trunk_rates(const CablingGraph& graph, const PlanComparison& plan, JudgedRates& judged) {
  // The links of a switch are grouped by the tier that they lead to.
  std::map<std::pair<int, int>, RatesOfLinks> at_switch;
  std::map<int, RatesOfLinks> in_tier;
  const auto ends_of = [&](const Trunk& trunk) {
    return std::array{&at_switch[{trunk.from, graph.tier(trunk.to)}],
                      &at_switch[{trunk.to, graph.tier(trunk.from)}]};
  };
  for (const Trunk& trunk : graph.trunks()) {
    for (RatesOfLinks* end : ends_of(trunk)) end->add(LinkRate::of(trunk.cable));
    in_tier[graph.tier(trunk.from)].add(LinkRate::of(trunk.cable));
  }
  for (int each = 0; each < std::ssize(graph.trunks()); ++each) {
    const Trunk& trunk = graph.trunks()[each];
    const LinkRate rate = LinkRate::of(trunk.cable);
    if (!rate.gbps) continue;
    PeerOpinion peers;
    bool has_older_end = false;
    for (const RatesOfLinks* end : ends_of(trunk)) {
      if (end->others() == 0) continue;
      peers.has_any = true;
      has_older_end = has_older_end || end->faster_than(rate) == 0;
      if (end->is_mostly_faster(rate)) peers.faster = end;
    }
    if (has_older_end) peers.faster = nullptr;
    peers.is_usual = peers.has_any && peers.faster == nullptr;
    peers = with_single_lanes(peers, rate, in_tier[graph.tier(trunk.from)]);
    const LinkRate planned = planned_rate_of(plan.trunk_rates, each);
    judged.checked += has_reference(rate, planned, peers) ? 1 : 0;
    if (auto fault = judge_link_rate(rate, planned, !plan.is_of_a_dump, peers)) {
      fault->cable = trunk.seen_from(trunk.from);
      judged.faults.push_back(*fault);
    }
  }
}

/// NICs are alike if they have one name on hosts that are named alike, as storage hosts are not.
/// Where names say nothing, the second is false, and all that describe themselves alike are.
std::vector<std::pair<std::string, bool>> kinds_of_nics(const std::vector<NicPortRecord>& nics) {
  std::vector<std::pair<std::string, bool>> kinds;
  kinds.reserve(nics.size());
  std::map<std::string, int> members;
  for (const NicPortRecord& nic : nics)
    ++members[kinds.emplace_back(form_of(nic.host) + " " + nic.device, true).first];
  for (std::size_t row = 0; row < nics.size(); ++row) {
    if (nics[row].host.empty()) {
      kinds[row] = {nics[row].description, false};
    } else if (members[kinds[row].first] == 1) {
      kinds[row] = {"", false};
    }
  }
  return kinds;
}

void check_nic_rates(const CablingGraph& graph, const PlanComparison& plan, JudgedRates& judged) {
  const std::vector<NicPortRecord>& nics = graph.map().nics;
  const auto kinds = kinds_of_nics(nics);
  RatesOfLinks all;
  std::map<std::string, RatesOfLinks> of_kind;
  std::map<std::string, RatesOfLinks> of_host;
  for (std::size_t row = 0; row < nics.size(); ++row) {
    all.add(LinkRate::of(nics[row]));
    of_host[nics[row].host].add(LinkRate::of(nics[row]));
    of_kind[kinds[row].first].add(LinkRate::of(nics[row]));
  }
  for (int leaf = 0; leaf < graph.size(); ++leaf) {
    std::map<std::string, RatesOfLinks> on_leaf;
    for (const int row : graph.nics_at(leaf))
      on_leaf[kinds[row].first].add(LinkRate::of(nics[row]));
    for (const int row : graph.nics_at(leaf)) {
      const LinkRate rate = LinkRate::of(nics[row]);
      if (!rate.gbps) continue;
      const auto& [kind, is_named] = kinds[row];
      // A newer pod has its own leaves, so the peers on its leaf come first.
      const RatesOfLinks& like = on_leaf[kind].others() > 0 ? on_leaf[kind] : of_kind[kind];
      // Older hosts are slower on all rails, so a few that are slower on one leaf only are no
      // class.
      const RatesOfLinks& own = of_host[nics[row].host];
      const bool is_only_here = is_named && !of_kind[kind].has_class_of(rate) &&
                                own.is_mostly_faster(rate) && like.is_mostly_faster(rate) &&
                                own.commonest_above(rate).gbps == like.commonest_above(rate).gbps;
      const bool is_class = (like.has_class_of(rate) && !is_only_here) ||
                            (!is_named && of_kind[kind].has_class_of(rate));
      const bool stands_out = like.is_mostly_faster(rate) && !is_class;
      const PeerOpinion peers = with_single_lanes(
          {stands_out && (is_named || like.faster_than(rate) > 2) ? &like : nullptr,
           like.others() > 0 && !stands_out, like.others() > 0},
          rate, all);
      const LinkRate planned = planned_rate_of(plan.nic_rates, row);
      judged.checked += has_reference(rate, planned, peers) ? 1 : 0;
      if (auto fault = judge_link_rate(rate, planned, !plan.is_of_a_dump, peers)) {
        fault->cable = graph.nic_cable(row);
        judged.faults.push_back(*fault);
      }
    }
  }
}

}  // namespace

std::vector<CablingFault> check_link_rates(const CablingGraph& graph, const PlanComparison& plan,
                                           std::int64_t& checked) {
  JudgedRates judged;
  check_trunk_rates(graph, plan, judged);
  check_nic_rates(graph, plan, judged);
  checked = judged.checked;
  return std::move(judged.faults);
}

}  // namespace fabricmark
