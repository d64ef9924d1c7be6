#include "verdict/blame/gauge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/rate.hpp"
#include "model/case.hpp"
#include "verdict/summary.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t fewest_losses = 5;
constexpr double shortest_outage_us = 100e3;
/// A loss or a stall must also be this many times the median flow's.
constexpr double stands_out = 5;
/// Latency differs with the number of switches, so only about twice the usual is slow.
constexpr double latency_peers_share = 0.5;
/// Where the CPU sets the rate, it varies this much from one window to the next.
constexpr double cpu_noise = 0.1;
constexpr double crowded_busy_share = 0.5;
/// With small or validated messages the hosts have a say in the rate, and may differ a little.
constexpr double small_message_fail_share = 0.75;
/// A handful of flows cannot show their own noise.
constexpr double few_flows_noise = 0.03;

/// TCP finds the rate by losing packets. Go-back-N suffers from far fewer.
double least_loss(Transport transport) {
  return transport == Transport::rc ? 1e-5 : transport == Transport::tcp ? 2e-3 : 1e-3;
}

double median_of(std::vector<double> values) {
  return spread_of(std::move(values)).value_or(Spread()).median;
}

/// Flows that are set up to differ cannot be held to each other.
bool flows_are_alike(const WindowSettings& window, const WorkloadSettings& settings) {
  return settings.mix.empty() && !settings.lockstep && !parse_rate(settings.total_rate) &&
         settings.search_loss.empty() &&
         (!window.iterations || settings.measure != Measure::bandwidth);
}

}  // namespace

Gauge::Gauge(const CaseTally& tally, const Case& asked, const std::vector<Endpoint>& endpoints)
    : endpoints_(&endpoints),
      ceilings_(tally.workloads()[0]),
      timed_(asked.workloads[0].settings.measure != Measure::bandwidth) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  if (settings.expect != Expect::automatic) return;
  if (flows_are_alike(asked.window, settings)) measure_speed(tally, asked);

  std::vector<double> losses;
  std::vector<double> stalls;
  for (const FlowTotal& flow : tally.workloads()[0].flows) {
    if (!flow.ok()) continue;
    losses.push_back(loss_of(tally, flow).share);
    if (!std::isnan(flow.longest_stall_us)) stalls.push_back(flow.longest_stall_us);
  }
  // The lower quartile, since one bad NIC has half the flows of four hosts.
  const auto usual = [](std::vector<double>& values) {
    if (values.empty()) return 0.0;
    const auto quartile = values.begin() + std::ssize(values) / 4;
    std::ranges::nth_element(values, quartile);
    return *quartile;
  };
  judges_loss_ = true;
  lossy_from_ = std::max(
      {least_loss(settings.transport), stands_out * usual(losses), settings.max_loss.value_or(0)});
  if (settings.max_loss && usual(losses) <= *settings.max_loss) lossy_from_ = *settings.max_loss;
  judges_stalls_ = !is_paced(settings) && settings.burst_on == 0 && !settings.lockstep &&
                   !asked.window.iterations;
  stall_from_us_ = std::max(shortest_outage_us, stands_out * usual(stalls));
}

void Gauge::measure_speed(const CaseTally& tally, const Case& asked) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  const WorkloadTally& workload = tally.workloads()[0];
  std::vector<double> merits;
  double highest_ceiling = 0;
  bool on_loopback = false;
  for (const FlowTotal& flow : workload.flows) {
    const Attempt attempt = read(tally, flow);
    if (std::isnan(attempt.figure)) continue;
    merits.push_back(merit_of(attempt));
    highest_ceiling = std::max(highest_ceiling, ceiling(attempt.from, attempt.to).value_or(1));
    on_loopback = on_loopback || (*endpoints_)[flow.src].interface == "lo";
  }

  YardstickTerms terms{.most_doubts = endpoints_->size() / 16 + 2};
  if (merits.size() < 4) terms.least_noise = few_flows_noise;
  // Workers that take turns on a core are the limit long before one of them is busy all the time.
  const bool crowded =
      !tally.ranks_that_yielded().empty() && workload.busiest.busy_share > crowded_busy_share;
  const bool cpu_bound =
      on_loopback || crowded || workload.saturated_ranks.size() * 4 > endpoints_->size();
  if (cpu_bound) terms.least_noise = cpu_noise;
  double failing_floor = 0;
  if (timed_) {
    terms.peers_share = latency_peers_share;
    if (settings.max_p50_us > 0) failing_floor = 1 / *settings.max_p50_us;
  } else if (!tally.history().contended()) {
    failing_floor =
        std::max({settings.min_gbps, settings.min_tx_gbps, settings.min_rx_gbps}).value_or(0) /
        highest_ceiling;
    if (ceilings_.complete())
      failing_floor = std::max(
          failing_floor,
          std::max({settings.min_share, settings.min_tx_share, settings.min_rx_share}).value_or(0));
    if (why_no_default_floors(tally, asked, *endpoints_).empty()) {
      failing_floor = default_fail_share;
      terms.floor = default_warn_share;
    }
  }
  terms.floor = std::max(terms.floor, failing_floor);
  yardstick_ = make_yardstick(std::move(merits), terms);
  if (!yardstick_) return;
  yardstick_->only_ends = timed_ && !settings.max_p50_us;
  const bool link_bound = settings.size >= large_message && !settings.validate;
  const double by_peers = timed_ || cpu_bound ? 0
                          : link_bound        ? default_fail_share
                                              : small_message_fail_share;
  fails_below_ = std::max(failing_floor / yardstick_->usual, by_peers);
}

Gauge::Loss Gauge::loss_of(const CaseTally& tally, const FlowTotal& flow) const {
  const WorkloadTally& workload = tally.workloads()[0];
  const Extras& extras = workload.detail_of(flow).extras;
  if (workload.lossy) {
    const auto lost = extras.lost_ops - extras.socket_drops.value_or(0);
    return {lost, static_cast<double>(lost) /
                      static_cast<double>(std::max<std::int64_t>(1, extras.sent_ops))};
  }
  const Endpoint& sender = (*endpoints_)[workload.transmitter(flow)];
  const bool tcp = workload.record.transport == Transport::tcp;
  const auto events = tcp ? extras.retransmits.value_or(0) - extras.needless_retransmits
                          : tally.history().sequence_errors(flow.src, flow.dst);
  const auto mtu = (tcp ? sender.interface_mtu : sender.mtu).value_or(1024);
  const auto packets = std::max(tcp ? 0 : flow.ops, flow.bytes / std::max(1, mtu)) + events;
  return {events,
          static_cast<double>(events) / static_cast<double>(std::max<std::int64_t>(1, packets))};
}

Attempt Gauge::read(const CaseTally& tally, const FlowTotal& flow) const {
  const WorkloadTally& workload = tally.workloads()[0];
  Attempt attempt{workload.transmitter(flow), workload.receiver(flow)};
  if (is_failure(flow.status)) {
    attempt.symptom =
        flow.status == FlowStatus::corrupt ? Symptom::corrupting : Symptom::unreachable;
    attempt.connected = flow.status != FlowStatus::connect_failed;
    attempt.detail = workload.cause_of(flow);
    return attempt;
  }
  if (timed_) {
    const auto latency = figures_of(workload.detail_of(flow).latency);
    attempt.figure = latency.p50_us.value_or(latency.mean_us.value_or(NAN));
  } else if (flow.status != FlowStatus::unconfirmed) {
    attempt.figure = flow.gbps().value_or(0);
  }

  if (const Loss loss = judges_loss_ ? loss_of(tally, flow) : Loss();
      loss.events >= fewest_losses && loss.share > lossy_from_) {
    attempt.symptom = Symptom::lossy;
    const bool resent = workload.record.transport == Transport::tcp;
    attempt.detail =
        fmt::format("{} {}, about {}% of its {}", loss.events,
                    workload.lossy ? "lost"
                    : resent       ? "retransmissions"
                                   : "sequence errors",
                    format_figure(100 * loss.share), workload.lossy ? "messages" : "packets");
    return attempt;
  }
  if (!judges_stalls_ || flow.bytes == 0) return attempt;
  // A slow flow has long gaps by nature, and a worker that did not run saw nothing complete.
  const auto completions =
      std::max<std::int64_t>(1, std::min(flow.ops, timed_ ? flow.ops : flow.bytes / large_message));
  const double usual_gap_us = flow.seconds * 1e6 / static_cast<double>(completions);
  const double paused_us =
      std::max(tally.history().paused_us(flow.src), tally.history().paused_us(flow.dst));
  if (flow.longest_stall_us >
      std::max({stall_from_us_, stands_out * usual_gap_us, 2 * paused_us})) {
    attempt.symptom = Symptom::intermittent;
    attempt.detail =
        fmt::format("nothing completed for {} ms", format_figure(flow.longest_stall_us / 1e3));
  }
  return attempt;
}

std::optional<double> Gauge::ceiling(Rank from, Rank to) const {
  return ceilings_.complete() && !timed_ ? ceilings_.between(from, to) : std::nullopt;
}

double Gauge::merit_of(const Attempt& attempt) const {
  return timed_ ? 1 / std::max(attempt.figure, 1e-3)
                : attempt.figure / ceiling(attempt.from, attempt.to).value_or(1);
}

void Gauge::rate(Attempt& attempt, bool alone) const {
  if (yardstick_)
    attempt.share = merit_of(attempt) / (alone && usual_alone_ ? *usual_alone_ : yardstick_->usual);
}

void Gauge::calibrate(const std::vector<Attempt>& controls) {
  std::vector<double> merits;
  for (const Attempt& control : controls) {
    if (control.symptom == Symptom::none && control.figure > 0) merits.push_back(merit_of(control));
  }
  if (!merits.empty()) usual_alone_ = median_of(merits);
}

double Gauge::usual_figure(Rank from, Rank to, bool alone) const {
  const double usual = alone && usual_alone_ ? *usual_alone_ : yardstick().usual;
  return timed_ ? 1 / usual : usual * ceiling(from, to).value_or(1);
}

}  // namespace fabricmark
