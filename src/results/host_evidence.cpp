#include "results/host_evidence.hpp"

namespace fabricmark {
namespace {

double counted_share(const PortTraffic& traffic) {
  return static_cast<double>(traffic.counted_bytes.value_or(0)) /
         static_cast<double>(traffic.payload_bytes);
}

}  // namespace

void WorkloadCeilings::add(const CeilingRecord& ceiling) {
  if (ceiling.rank) {
    expected_at_endpoints[{*ceiling.rank, ceiling.direction}].add(ceiling.expected_gbps);
    return;
  }
  negotiated.add(ceiling.negotiated_gbps);
  expected.add(ceiling.expected_gbps);
  tighter = ceiling.direction;
}

std::optional<double> WorkloadCeilings::of(NicSide side) const {
  const auto mean = expected_at_endpoints.find({side.rank, side.direction});
  return mean != expected_at_endpoints.end() ? mean->second.value() : std::nullopt;
}

void HostEvidence::add(const CounterRecord& counter) {
  CounterTotal& total = counters
                            .try_emplace({counter.rank, counter.port, counter.source, counter.name},
                                         CounterTotal{counter.rank, counter.port, counter.source,
                                                      counter.name, counter.meaning})
                            .first->second;
  total.change = total.change && counter.change ? std::optional(*total.change + *counter.change)
                                                : std::nullopt;
  total.saturated = total.saturated || counter.saturated;
}

void HostEvidence::add(const HostLoad& load) {
  MeanCpuLoad& mean = loads[load.rank];
  mean.cores = load.cores;
  mean.busy.add(load.busy_cores);
  mean.system.add(load.system_cores);
  mean.interrupt.add(load.interrupt_cores);
  mean.stolen.add(load.stolen_cores);
}

void HostEvidence::add(const PortTraffic& traffic) {
  payload_bytes += static_cast<double>(traffic.payload_bytes);
  if (!traffic.counted_bytes) return;
  counted_bytes += static_cast<double>(*traffic.counted_bytes);
  checked_payload_bytes += static_cast<double>(traffic.payload_bytes);
  if (!traffic.bypassed()) return;
  PortTraffic& worst = bypassed.try_emplace(traffic.rank, traffic).first->second;
  if (counted_share(traffic) < counted_share(worst)) worst = traffic;
}

}  // namespace fabricmark
