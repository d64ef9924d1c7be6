#include "results/port_differences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/clock.hpp"

namespace fabricmark {
namespace {

void for_each_port_count(auto&& visit) {
  for (const auto count : PortRecord::error_counts) visit(count, true);
  for (const auto count : PortRecord::other_counts) visit(count, false);
}

PortRecord without_counts(PortRecord port) {
  for_each_port_count([&](auto count, bool) { (port.*count).reset(); });
  port.bits.reset();
  port.seconds = 0;
  port.gap = CounterGap::none;
  return port;
}

void note_gap(PortRecord& port, CounterGap gap) {
  if (port.gap == CounterGap::none) port.gap = gap;
}

void take_link_state(PortRecord& port, const PortRecord& later) {
  port.is_up = later.is_up;
  if (later.lanes) port.lanes = later.lanes;
  if (later.gbps) port.gbps = later.gbps;
  if (!later.unread.empty()) port.unread = later.unread;
}

/// Bins that changed, as they do with the FEC mode, or that were reset, add nothing.
void add_histogram_growth(const std::vector<FecBin>& from, const std::vector<FecBin>& to,
                          std::vector<FecBin>& sum) {
  const auto is_same_bin = [](const FecBin& one, const FecBin& other) {
    return one.low == other.low && one.high == other.high;
  };
  if (to.empty() || !std::ranges::equal(from, to, [&](const FecBin& then, const FecBin& now) {
        return is_same_bin(then, now) && now.blocks >= then.blocks;
      }))
    return;
  if (!std::ranges::equal(sum, to, is_same_bin)) {
    sum = to;
    for (FecBin& bin : sum) bin.blocks = 0;
  }
  for (std::size_t bin = 0; bin < to.size(); ++bin)
    sum[bin].blocks += to[bin].blocks - from[bin].blocks;
}

}  // namespace

std::string key_of_port(const PortRecord& port) {
  return join({port.switch_name, port.host, port.device, port.port, port.peer_switch,
               port.peer_host, port.peer_device, port.peer_port, port.rank ? "in the run" : ""},
              "\n");
}

void add_port_row(PortRecord& sum, const PortRecord& later) {
  for_each_port_count([&](auto count, bool) { add_to(sum.*count, later.*count); });
  add_to(sum.bits, later.bits);
  sum.seconds += later.seconds;
  sum.read_utc = later.read_utc;
  sum.first_gbps = later.first_gbps;
  note_gap(sum, later.gap);
  take_link_state(sum, later);
  if (later.most_corrected > sum.most_corrected) {
    sum.most_corrected = later.most_corrected;
    sum.most_correctable = later.most_correctable;
    sum.fec_histogram = later.fec_histogram;
  }
}

void PortDifferences::add(const std::vector<PortSample>& samples, const std::string& utc) {
  for (Port& port : ports_) port.has_answered = false;
  for (const PortSample& sample : samples) {
    const auto [place, is_new] = places_.emplace(key_of_port(sample.port), ports_.size());
    if (is_new) ports_.push_back({{}, without_counts(sample.port)});
    Port& port = ports_[place->second];
    if (is_new) port.row.first_gbps = sample.port.gbps;
    if (is_new && !sample.time_ns) port.row.gap = CounterGap::unread;
    port.has_answered = sample.time_ns.has_value();
    port.has_news = true;
    port.row.read_utc = utc;
    take_link_state(port.row, sample.port);
    advance(port, sample);
  }
}

/// A counter that went back was reset, so all that it holds now came since the last reading.
void PortDifferences::advance(Port& port, const PortSample& sample) {
  PortRecord& row = port.row;
  PortSample& latest = port.latest;
  if (sample.is_saturated) note_gap(row, CounterGap::saturated);
  for_each_port_count([&](auto count, bool is_error) {
    const PortRecord::Count now = sample.port.*count;
    if (!now) return;
    const PortRecord::Count then = std::exchange(latest.port.*count, now);
    if (!then) return;
    add_to(row.*count, *now < *then ? *now : *now - *then);
    if (*now < *then && (is_error || count == &PortRecord::tx_bytes))
      note_gap(row, CounterGap::reset);
  });
  if (!sample.time_ns) return;
  if (latest.time_ns) {
    const double seconds = to_seconds(std::max<Nanos>(0, *sample.time_ns - *latest.time_ns));
    row.seconds += seconds;
    if (latest.port.bits && sample.port.bits > latest.port.bits) {
      add_to(row.bits, *sample.port.bits - *latest.port.bits);
    } else if (row.gbps) {
      add_to(row.bits, *row.gbps * 1e9 * seconds);
    }
    add_histogram_growth(latest.histogram, sample.histogram, port.histogram);
  }
  latest.time_ns = sample.time_ns;
  latest.port.bits = sample.port.bits;
  latest.histogram = sample.histogram;
}

PortRecord PortDifferences::take_row(Port& port) {
  PortRecord row = std::exchange(port.row, without_counts(port.row));
  port.has_news = false;
  if (!port.has_answered) note_gap(row, CounterGap::unread);
  Strings bins;
  for (const FecBin& bin : std::exchange(port.histogram, {})) {
    row.most_correctable = std::max(row.most_correctable, std::optional(bin.high));
    if (bin.blocks == 0) continue;
    row.most_corrected = std::max(row.most_corrected, std::optional(bin.low));
    bins.push_back(bin.low == bin.high ? fmt::format("{}={}", bin.low, bin.blocks)
                                       : fmt::format("{}-{}={}", bin.low, bin.high, bin.blocks));
  }
  row.fec_histogram = join(bins, " ");
  return row;
}

std::vector<PortRecord> PortDifferences::take_rows(Rows which) {
  std::vector<PortRecord> rows;
  for (Port& port : ports_) {
    const bool has_errors = std::ranges::any_of(PortRecord::error_counts,
                                                [&](auto count) { return port.row.*count > 0; });
    if (which == Rows::all ? port.has_news || !port.has_answered
                           : port.has_answered && (has_errors || which == Rows::answered))
      rows.push_back(take_row(port));
  }
  return rows;
}

}  // namespace fabricmark
