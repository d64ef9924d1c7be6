#include "verdict/link_signs.hpp"

#include <algorithm>
#include <cmath>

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

/// Says whether a link with so many `expected` errors would hardly ever count `errors`. This is
/// Chernoff's bound on the tail of a Poisson distribution.
bool is_beyond_chance(std::int64_t errors, double expected) {
  const auto count = static_cast<double>(errors);
  return errors >= link_limit::fewest_errors && count > expected &&
         count * (1 + std::log(expected / count)) - expected < std::log(link_limit::chance);
}

std::optional<LinkSign> sign_over_limits(LinkSymptom symptom, std::optional<std::int64_t> errors,
                                         std::optional<double> bits,
                                         link_limit::ErrorRates limits) {
  if (errors.value_or(0) == 0) return std::nullopt;
  const auto rate = rate_in(errors, bits);
  if (!rate) return LinkSign{symptom, Verdict::warn, *errors};
  if (is_beyond_chance(*errors, limits.failure * *bits))
    return LinkSign{symptom, Verdict::fail, *errors, rate, limits.failure};
  if (*rate <= limits.warning) return std::nullopt;
  return LinkSign{symptom, Verdict::warn, *errors, rate, limits.warning};
}

std::optional<LinkSign> sign_after_fec(const PortRecord& port, std::optional<double> usual) {
  const auto errors = own_errors(port);
  const auto bits = watched_bits(port);
  const bool is_ndr = port.is_infiniband && port.gbps && port.lanes > 0 &&
                      *port.gbps / *port.lanes >= link_limit::ndr_lane_gbps;
  auto sign = sign_over_limits(LinkSymptom::errors, errors, bits,
                               is_ndr ? link_limit::ndr_symbols : link_limit::after_fec);
  // Peers without errors show only that they have under about one each.
  if (const auto rate = rate_in(errors, bits);
      !sign && rate && usual &&
      is_beyond_chance(*errors, std::max(1.0, link_limit::over_peers * *usual * *bits)))
    sign = {LinkSymptom::errors, Verdict::warn, *errors, rate, {}, usual};
  if (sign && !port.is_infiniband && !counts_below_packets(port)) {
    sign->symptom = LinkSymptom::bad_packets;
    sign->severity = Verdict::warn;
  }
  return sign;
}

std::optional<LinkSign> sign_before_fec(const PortRecord& port, std::optional<double> usual) {
  const auto rate = rate_in(port.corrected_bits, port.bits);
  if (!rate) return std::nullopt;
  auto sign = sign_over_limits(LinkSymptom::raw_errors, port.corrected_bits, port.bits,
                               link_limit::before_fec);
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
    case LinkSymptom::recoveries: return FindingKind::link_errors;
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

std::optional<LinkSign> sign_of_module(const std::vector<ModuleRecord>& figures) {
  std::optional<LinkSign> worst;
  const auto gravity = [](const LinkSign& sign) {
    return std::pair(sign.severity == Verdict::fail, std::abs(*sign.measured - *sign.limit));
  };
  for (const ModuleRecord& each : figures) {
    const bool is_dark = each.value < link_limit::no_light_dbm ||
                         each.value + link_limit::unused_lane_db < each.low_alarm;
    if (each.lane && is_dark) continue;
    const auto hold_to = [&](std::optional<double> low, std::optional<double> high,
                             Verdict severity) {
      if (!low || !high || *low > *high || (each.value >= *low && each.value <= *high)) return;
      const LinkSign sign{LinkSymptom::module, severity, 0, each.value,
                          each.value < *low ? low : high, {}, each};
      if (!worst || gravity(sign) > gravity(*worst)) worst = sign;
    };
    hold_to(each.low_alarm, each.high_alarm, Verdict::fail);
    hold_to(each.low_warning, each.high_warning, Verdict::warn);
  }
  return worst;
}

PortErrorJudge::PortErrorJudge(const std::vector<PortRecord>& ports) {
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
  add(sign_after_fec(port, of_peers(usual_)));
  if (port.is_infiniband)
    add(sign_over_limits(LinkSymptom::lost_blocks, port.uncorrectable_blocks, port.bits,
                         link_limit::infiniband_blocks));
  if (const auto times = std::max(port.recoveries, port.integrity_errors); times > 0)
    signs.push_back({LinkSymptom::recoveries,
                     times >= link_limit::fewest_errors ? Verdict::fail : Verdict::warn, *times});
  add(sign_before_fec(port, of_peers(usual_raw_)));
  if (port.most_corrected > 0 && port.most_correctable > 0 &&
      static_cast<double>(*port.most_corrected) / *port.most_correctable >=
          link_limit::used_correction)
    signs.push_back({LinkSymptom::fec_margin, Verdict::warn, *port.most_corrected});
  return signs;
}

}  // namespace fabricmark
