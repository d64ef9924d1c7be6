#include "verdict/blame/investigation.hpp"

#include <algorithm>
#include <deque>

#include "model/case.hpp"
#include "verdict/blame/alibi.hpp"
#include "verdict/blame/isolation.hpp"

namespace fabricmark {

bool is_investigated(const Case& asked) {
  if (asked.skipped() || asked.is_soak() || asked.workloads.size() != 1) return false;
  const WorkloadSettings& settings = asked.workloads[0].settings;
  return settings.expect != Expect::none && !runs_on_gpus(settings.transport) &&
         asked.window.blame.value_or(settings.pattern == "pairs");
}

Investigation::Investigation(const CaseTally& tally, const Case& asked,
                             const std::vector<Endpoint>& endpoints)
    : fabric_(endpoints),
      gauge_(tally, asked, endpoints),
      book_(fabric_, gauge_.yardstick()),
      case_id_(tally.record().case_id),
      most_windows_(asked.window.retests),
      needs_controls_(gauge_.judges_speed() &&
                      (tally.history().contended() || tally.workloads()[0].two_way)),
      has_many_packets_(largest_message(asked.workloads[0].settings) > smallest_mtu) {
  const Isolation isolation(fabric_, tally.workloads());
  for (const FlowTotal& flow : tally.workloads()[0].flows) {
    if (is_failure(flow.status) && isolation.explains(flow)) continue;
    Attempt attempt = gauge_.read(tally, flow);
    gauge_.rate(attempt, false);
    book_.add(std::move(attempt));
  }
  note_link_downs(tally);
  plan();
}

/// A port may have several counters of the same thing.
void Investigation::note_link_downs(const CaseTally& tally) {
  std::map<Rank, std::int64_t> downs;
  for (const auto& [key, counter] : tally.evidence().counters) {
    const bool took_part = book_.had_flows({PartKind::nic, counter.rank, Direction::tx}) ||
                           book_.had_flows({PartKind::nic, counter.rank, Direction::rx});
    if (counter.meaning == Meaning::link_down && counter.change > 0 && took_part)
      downs[counter.rank] = std::max(downs[counter.rank], *counter.change);
  }
  for (const auto& [rank, times] : downs) book_.note_link_downs(rank, times);
}

void Investigation::plan() {
  probes_.clear();
  running_controls_ = false;
  if (windows_ >= most_windows_) return;
  const auto suspects = find_suspects(book_);
  const auto tiny = has_many_packets_ ? plan_tiny_probes(book_, suspects) : std::vector<Probe>();
  if (tiny.empty() || windows_ + 1 < most_windows_) probes_ = plan_retests(book_, suspects);
  if (probes_.empty()) probes_ = tiny;
  const auto judges_speed = [](const Probe& each) { return each.tier == Tier::degraded; };
  if (!needs_controls_ || std::ranges::none_of(probes_, judges_speed)) return;
  needs_controls_ = false;
  if (auto controls = plan_controls(book_, suspects); !controls.empty()) {
    probes_ = std::move(controls);
    running_controls_ = true;
  }
}

std::string Investigation::title_of(const Probe& probe) const {
  if (running_controls_) return "control";
  const Part& part = probe.suspect;
  const bool one_way = part.direction != Direction::both && part.kind != PartKind::path;
  return fabric_.name_of(part) + (one_way ? " " + std::string(name_of(part.direction)) : "");
}

void Investigation::take(const std::vector<std::pair<Probe, Attempt>>& results,
                         std::int32_t window) {
  std::vector<Attempt> controls;
  for (auto [probe, attempt] : results) {
    if (running_controls_) {
      controls.push_back(attempt);
    } else {
      if (!probe.is_tiny()) gauge_.rate(attempt, true);
      book_.add_retest(probe, attempt);
      attempt = book_.retests().back().attempt;
    }
    // Noise is doubted from a little above the line, but only what is under it is called slow.
    if (attempt.symptom == Symptom::slow && attempt.share >= gauge_.yardstick().slow_below)
      attempt.symptom = Symptom::none;
    RetestRecord& record = records_.emplace_back(
        RetestRecord{case_id_, window, attempt.from, attempt.to, title_of(probe),
                     enum_named<RetestTraffic>(name_of(probe.purpose)), static_cast<FindingKind>(attempt.symptom)});
    if (!probe.is_tiny() && !std::isnan(attempt.figure))
      (gauge_.times_latency() ? record.p50_us : record.gbps) = attempt.figure;
  }
  if (running_controls_) gauge_.calibrate(controls);
  ++windows_;
}

std::vector<RetestRecord> Investigation::add_window(const CaseTally& window) {
  std::map<std::pair<Rank, Rank>, Probe> by_ends;
  for (const Probe& probe : probes_) by_ends.emplace(std::pair(probe.from, probe.to), probe);
  std::vector<std::pair<Probe, Attempt>> results;
  for (const FlowTotal& flow : window.workloads()[0].flows) {
    Attempt attempt = gauge_.read(window, flow);
    const Probe& probe = by_ends.at({attempt.from, attempt.to});
    if (probe.is_tiny() && !is_broken(attempt.symptom)) attempt.symptom = Symptom::none;
    results.emplace_back(probe, std::move(attempt));
  }
  const auto known = std::ssize(records_);
  take(results, window.windows().back().window);
  note_link_downs(window);
  plan();
  return {records_.begin() + known, records_.end()};
}

void Investigation::add_stored(const std::vector<RetestRecord>& stored) {
  std::map<std::pair<std::string, std::string>, std::deque<RetestRecord>> unused;
  for (const RetestRecord& record : stored)
    unused[{record.suspect, std::string(name_of(record.probe))}].push_back(record);
  most_windows_ = std::ssize(stored) + 1;
  for (; !probes_.empty(); plan()) {
    std::vector<std::pair<Probe, Attempt>> results;
    const auto answer = [&](const std::vector<Probe>& probes) {
      for (Probe probe : probes) {
        auto& waiting = unused[{title_of(probe), std::string(name_of(probe.purpose))}];
        if (waiting.empty()) continue;
        const RetestRecord record = waiting.front();
        waiting.pop_front();
        probe.from = fabric_.endpoints().at(record.transmitter).rank;
        probe.to = fabric_.endpoints().at(record.receiver).rank;
        auto symptom = static_cast<Symptom>(record.symptom);
        if (symptom == Symptom::slow || symptom > Symptom::unreachable) symptom = Symptom::none;
        results.emplace_back(probe, Attempt{probe.from, probe.to, symptom, NAN,
                                            record.gbps.value_or(record.p50_us.value_or(NAN))});
      }
    };
    answer(probes_);
    // What was never retested must not keep the others from their turn.
    if (results.empty() && !running_controls_) {
      const auto suspects = find_suspects(book_);
      for (const Suspect& suspect : suspects) {
        if (suspect.finality == Finality::open) answer({{suspect.part, suspect.tier}});
        if (const auto alibi = alibi_of(book_, suspect)) answer({*alibi});
      }
      if (results.empty()) answer(plan_tiny_probes(book_, suspects));
      if (results.empty()) break;
    }
    take(results, 0);
  }
  probes_.clear();
  records_ = stored;
}

}  // namespace fabricmark
