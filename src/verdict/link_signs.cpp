#include "verdict/link_signs.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "verdict/link_health_limits.hpp"

namespace fabricmark {
namespace {

bool counts_below_packets(const PortRecord& port) {
  return port.symbol_errors || port.uncorrectable_blocks;
}

std::optional<double> rate_in(std::optional<std::int64_t> errors, std::optional<double> bits) {
  if (!errors || !(bits > 0)) return std::nullopt;
  return static_cast<double>(*errors) / *bits;
}

/// Says whether a link with so many `expected` errors would count `errors` more rarely than by
/// `chance`. It bounds the tail of a Poisson distribution by Stirling's formula and a geometric
/// sum.
bool is_beyond_chance(std::int64_t errors, double expected, double chance) {
  const auto count = static_cast<double>(errors);
  if (count <= expected) return false;
  const double first_term = std::exp(count * (1 + std::log(expected / count)) - expected) /
                            std::sqrt(2 * std::numbers::pi * count);
  return first_term * (count + 1) / (count + 1 - expected) < chance;
}

bool is_enough_to_warn(std::int64_t errors, double expected, double ports) {
  return errors >= link_limit::fewest_errors_to_warn &&
         is_beyond_chance(errors, expected, link_limit::chance_to_warn / ports);
}

std::optional<LinkSign> sign_over_limits(LinkSymptom symptom, std::optional<std::int64_t> errors,
                                         std::optional<double> bits, link_limit::ErrorRates limits,
                                         double ports) {
  if (errors.value_or(0) < link_limit::fewest_errors_to_warn) return std::nullopt;
  const auto rate = rate_in(errors, bits);
  if (!rate) return LinkSign{symptom, Verdict::warn, *errors};
  if (*errors >= link_limit::fewest_errors_to_fail &&
      is_beyond_chance(*errors, limits.failure * *bits, link_limit::chance_to_fail / ports))
    return LinkSign{symptom, Verdict::fail, *errors, rate, limits.failure};
  if (!is_enough_to_warn(*errors, limits.warning * *bits, ports)) return std::nullopt;
  return LinkSign{symptom, Verdict::warn, *errors, rate, limits.warning};
}

std::optional<LinkSign> sign_after_fec(const PortRecord& port, std::optional<double> usual,
                                       double ports) {
  const auto errors = own_errors(port);
  const auto bits = watched_bits(port);
  const bool is_ndr = port.is_infiniband && port.gbps && port.lanes > 0 &&
                      *port.gbps / *port.lanes >= link_limit::ndr_lane_gbps;
  const auto limits = is_ndr ? link_limit::ndr_symbols : link_limit::after_fec;
  auto sign = sign_over_limits(LinkSymptom::errors, errors, bits, limits, ports);
  // Peers without errors show only that they have under about one each.
  if (const auto rate = rate_in(errors, bits);
      !sign && rate && usual &&
      is_enough_to_warn(*errors, std::max(1.0, link_limit::over_peers * *usual * *bits), ports)) {
    sign = {*rate > limits.failure ? LinkSymptom::errors : LinkSymptom::more_than_peers,
            Verdict::warn,
            *errors,
            rate,
            {},
            usual};
  }
  if (sign && sign->symptom == LinkSymptom::errors && !port.is_infiniband &&
      !counts_below_packets(port)) {
    sign->symptom = LinkSymptom::bad_packets;
    sign->severity = Verdict::warn;
  }
  return sign;
}

std::optional<LinkSign> sign_of_recoveries(const PortRecord& port) {
  // An integrity error says that the port's own limit was passed, so none is a stray one.
  if (port.recoveries < link_limit::fewest_errors_to_warn && port.integrity_errors <= 0)
    return std::nullopt;
  const std::int64_t times = *std::max(port.recoveries, port.integrity_errors);
  return LinkSign{LinkSymptom::recoveries,
                  times >= link_limit::fewest_errors_to_fail ? Verdict::fail : Verdict::warn,
                  times};
}

std::optional<LinkSign> sign_before_fec(const PortRecord& port, std::optional<double> usual,
                                        double ports) {
  const auto rate = rate_in(port.corrected_bits, port.bits);
  if (!rate) return std::nullopt;
  auto sign = sign_over_limits(LinkSymptom::raw_errors, port.corrected_bits, port.bits,
                               link_limit::before_fec, ports);
  if (!sign && usual &&
      *rate > std::max(link_limit::raw_harmless, link_limit::raw_over_peers * *usual))
    sign = {LinkSymptom::raw_errors, Verdict::warn, *port.corrected_bits, rate, {}, usual};
  return sign;
}

}  // namespace

FindingKind kind_of_symptom(LinkSymptom symptom) {
  switch (symptom) {
    case LinkSymptom::stayed_down:
    case LinkSymptom::went_down: return FindingKind::link_down;
    case LinkSymptom::retrained: return FindingKind::retrained;
    case LinkSymptom::errors:
    case LinkSymptom::bad_packets:
    case LinkSymptom::lost_blocks:
    case LinkSymptom::saturated:
    case LinkSymptom::recoveries: return FindingKind::link_errors;
    case LinkSymptom::more_than_peers:
    case LinkSymptom::raw_errors:
    case LinkSymptom::fec_margin:
    case LinkSymptom::module: break;
  }
  return FindingKind::weak_signal;
}

/// A cut-through Ethernet switch passes a damaged packet on with a bad checksum and in sound FEC
/// blocks. An InfiniBand switch marks it, and the next port counts it apart.
std::optional<std::int64_t> own_errors(const PortRecord& port) {
  if (port.is_infiniband) return std::max(port.symbol_errors, port.bad_packets);
  if (!counts_below_packets(port)) return port.bad_packets;
  // One lost block has many wrong symbols, and is still only one stray error.
  return port.uncorrectable_blocks > 0 ? port.uncorrectable_blocks
                                       : std::max(port.symbol_errors, port.uncorrectable_blocks);
}

std::optional<double> watched_bits(const PortRecord& port) {
  if (counts_below_packets(port)) return port.bits;
  return port.rx_bytes ? std::optional(8 * static_cast<double>(*port.rx_bytes)) : std::nullopt;
}

std::optional<LinkSign> sign_of_training(const PortRecord& port) {
  const std::int64_t downs = port.link_downs.value_or(0);
  if (port.is_up == false && (port.first_gbps || downs > 0))
    return LinkSign{LinkSymptom::stayed_down, Verdict::fail, downs};
  if (port.gbps && port.gbps < port.first_gbps)
    return LinkSign{LinkSymptom::retrained, Verdict::fail, downs, port.gbps, port.first_gbps};
  if (downs == 0) return std::nullopt;
  return LinkSign{LinkSymptom::went_down,
                  downs >= link_limit::failing_downs ? Verdict::fail : Verdict::warn, downs};
}

bool is_unused_lane(const ModuleRecord& figure) {
  return figure.lane && (figure.value < link_limit::no_light_dbm ||
                         figure.value + link_limit::unused_lane_db < figure.low_alarm);
}

std::optional<LinkSign> sign_of_module(const std::vector<ModuleRecord>& figures) {
  std::optional<LinkSign> worst;
  const auto gravity = [](const LinkSign& sign) {
    return std::pair(sign.severity == Verdict::fail, std::abs(*sign.measured - *sign.limit));
  };
  for (const ModuleRecord& each : figures) {
    if (is_unused_lane(each)) continue;
    const auto hold_to = [&](std::optional<double> low, std::optional<double> high,
                             Verdict severity) {
      if (!low || !high || *low > *high || (each.value >= *low && each.value <= *high)) return;
      const LinkSign sign{
          LinkSymptom::module, severity, 0, each.value, each.value < *low ? low : high, {}, each};
      if (!worst || gravity(sign) > gravity(*worst)) worst = sign;
    };
    hold_to(each.low_alarm, each.high_alarm, Verdict::fail);
    hold_to(each.low_warning, each.high_warning, Verdict::warn);
  }
  return worst;
}

PortErrorJudge::PortErrorJudge(const std::vector<PortRecord>& ports)
    : ports_(static_cast<double>(ports.size())) {
  const auto medians_of = [&](auto&& rate_of) {
    std::map<Kind, std::vector<double>> rates;
    for (const PortRecord& port : ports) {
      if (const auto rate = rate_of(port)) rates[kind_of(port)].push_back(*rate);
    }
    std::map<Kind, double> medians;
    for (auto& [kind, its] : rates) {
      if (std::ssize(its) < link_limit::fewest_peers) continue;
      std::ranges::nth_element(its, its.begin() + std::ssize(its) / 2);
      medians[kind] = its[its.size() / 2];
    }
    return medians;
  };
  usual_ = medians_of([](auto& port) { return rate_in(own_errors(port), watched_bits(port)); });
  usual_raw_ = medians_of([](auto& port) { return rate_in(port.corrected_bits, port.bits); });
}

std::vector<LinkSign> PortErrorJudge::signs_of(const PortRecord& port) const {
  const auto of_peers = [&](const std::map<Kind, double>& medians) {
    const auto found = medians.find(kind_of(port));
    return found == medians.end() ? std::nullopt : std::optional(found->second);
  };
  std::vector<LinkSign> signs;
  const auto add = [&](const std::optional<LinkSign>& sign) {
    if (sign) signs.push_back(*sign);
  };
  add(sign_after_fec(port, of_peers(usual_), ports_));
  if (port.is_infiniband)
    add(sign_over_limits(LinkSymptom::lost_blocks, port.uncorrectable_blocks, port.bits,
                         link_limit::infiniband_blocks, ports_));
  add(sign_of_recoveries(port));
  add(sign_before_fec(port, of_peers(usual_raw_), ports_));
  if (port.most_corrected > 0 && port.most_correctable > 0 &&
      static_cast<double>(*port.most_corrected) / *port.most_correctable >=
          link_limit::used_correction)
    signs.push_back({LinkSymptom::fec_margin, Verdict::warn, *port.most_corrected});
  return signs;
}

std::optional<LinkSign> PortErrorJudge::sign_of_sum(const PortRecord& sum) const {
  return sign_after_fec(sum, std::nullopt, ports_);
}

}  // namespace fabricmark
