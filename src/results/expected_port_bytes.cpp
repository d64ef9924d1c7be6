#include "results/expected_port_bytes.hpp"

#include <map>

#include "fabric/shared_cables.hpp"
#include "model/workload_settings.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// Returns the bytes that have certainly both left one end and reached the other.
std::int64_t known_to_have_crossed(const FlowRecord& flow, Transport transport) {
  if (flow.src_total_bytes && flow.dst_total_bytes)
    return std::min(*flow.src_total_bytes, *flow.dst_total_bytes);
  return transport_info(transport).recovery == Recovery::nic ? flow.src_total_bytes.value_or(0) : 0;
}

}  // namespace

std::vector<Rank> first_on_port(const std::vector<Endpoint>& endpoints, bool verbs) {
  std::map<std::tuple<std::string, std::string, std::optional<int>>, Rank> seen;
  std::vector<Rank> firsts;
  firsts.reserve(endpoints.size());
  for (const Endpoint& its : endpoints) {
    const auto port = verbs ? std::tuple(its.host, its.rdma_device, its.port)
                            : std::tuple(its.host, its.interface, std::optional<int>());
    firsts.push_back(seen.emplace(port, its.rank).first->second);
  }
  return firsts;
}

ExpectedPortBytes::ExpectedPortBytes(const std::vector<Endpoint>& endpoints)
    : first_on_cable_(first_on_cable(endpoints)),
      first_on_port_{first_on_port(endpoints, false), first_on_port(endpoints, true)},
      payload_(endpoints.size()) {}

void ExpectedPortBytes::add(const FlowRecord& flow, const WorkloadSettings& settings) {
  if (!transport_info(settings.transport).is_counted_by_kernel) return;
  // Such traffic turns around before it reaches the wire.
  if (first_on_cable_.at(flow.src) == first_on_cable_.at(flow.dst)) return;
  const bool backwards = reads(settings);
  // The totals of a mix that goes both ways do not say how much went which.
  if (backwards && uses(settings, [](Operation op) { return op != Operation::read; })) return;
  const auto bytes = known_to_have_crossed(flow, settings.transport);
  if (bytes == 0) return;
  const bool verbs = transport_info(settings.transport).uses_rdma_port();
  const auto& firsts = first_on_port_[verbs ? 1 : 0];
  payload_[firsts[backwards ? flow.dst : flow.src]][verbs ? 1 : 0][0] += bytes;
  payload_[firsts[backwards ? flow.src : flow.dst]][verbs ? 1 : 0][1] += bytes;
}

std::vector<PortTraffic> ExpectedPortBytes::compare(
    const std::vector<CountedBytes>& counted) const {
  std::vector<PortTraffic> rows;
  for (Rank rank = 0; rank < std::ssize(payload_); ++rank) {
    for (const int verbs : {0, 1}) {
      for (const int side : {0, 1}) {
        if (const auto bytes = payload_[rank][verbs][side]; bytes != 0)
          rows.push_back({0, rank, side == 0 ? Direction::tx : Direction::rx, verbs == 1, bytes,
                          counted.at(rank)[verbs][side]});
      }
    }
  }
  return rows;
}

}  // namespace fabricmark
