#include "output/soak_text.hpp"

#include <fmt/core.h>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "blame/part.hpp"

namespace fabricmark {
namespace {

/// The soak itself finds an absence, and a failure that no part explains.
void describe_own_finding(FindingKind kind, Finding& finding) {
  if (kind == FindingKind::absent) {
    finding.evidence = "it had no rank when the soak was resumed";
    finding.next_step = "look in that host's log for what happened just before";
  } else if (kind == FindingKind::failed && finding.part == PartKind::cluster) {
    finding.next_step = "see the flows of those windows, with `show --csv flows`";
  }
}

std::string names_of_parts(const std::vector<Outage>& outages) {
  Strings of_hosts;
  Strings others;
  for (const Outage& each : outages) {
    const bool is_on_a_host = each.row.part == PartKind::nic || each.row.part == PartKind::host;
    (is_on_a_host ? of_hosts : others).push_back(part_name(each.cause));
  }
  if (!of_hosts.empty()) others.insert(others.begin(), fold_names(of_hosts));
  return join(others);
}

std::string evidence_over_time(const Finding& finding, const Recurrence& seen,
                               std::int64_t windows) {
  const auto share = fmt::format("{} of {}", seen.windows, counted(windows, "window"));
  if (seen.outages == 0 || (seen.windows == windows && finding.kind != FindingKind::outage))
    return fmt::format("in {}; at first {}", share, finding.evidence);
  const bool depends_on_keys =
      finding.part == PartKind::path || (finding.host.empty() && !finding.switch_name.empty());
  return fmt::format(
      "{} over {}, between {} and {}; {}. At first {}: {}", counted(seen.outages, "outage"), share,
      format_utc(seen.first_began), finding.found_utc,
      seen.is_out       ? "it was not seen to recover"
      : depends_on_keys ? "later windows, which may have taken other routes, did not show it"
                        : "it recovered",
      name_of(seen.first_kind), finding.evidence);
}

}  // namespace

WindowVerdict describe_window(const SoakWindow& window) {
  WindowVerdict verdict = window.verdict;
  if (!window.departed.empty())
    verdict.reason = fmt::format("without {}{}{}", fold_names(window.departed),
                                 verdict.reason.empty() ? "" : "; ", verdict.reason);
  return verdict;
}

std::vector<OutageRecord> describe_outages(const std::vector<Outage>& outages) {
  std::vector<OutageRecord> rows;
  rows.reserve(outages.size());
  for (auto [row, cause] : outages) {
    describe_own_finding(cause.kind, cause);
    // The row has columns only for a host and its NIC.
    const bool needs_its_name = row.host.empty() && row.part != PartKind::cluster;
    row.cause = fmt::format("{}{}: {}", name_of(cause.kind),
                            needs_its_name ? " at " + part_name(cause) : "", cause.evidence);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string describe_changes(const Soak::Changes& changes) {
  const SoakWindow& window = changes.window;
  std::string lines;
  if (!changes.ended.empty())
    lines += format_line("window {}: end of the outage of {}", window.number,
                         names_of_parts(changes.ended));
  if (!changes.begun.empty()) {
    lines +=
        format_line("window {}, {}: outage of {}: {}", window.number, format_utc(window.opened),
                    names_of_parts(changes.begun), describe_window(window).reason);
  }
  return lines;
}

Judgement describe_soak(SoakSummary summary) {
  Judgement& whole = summary.judgement;
  if (const Verdict worst = whole.verdict.verdict; worst != Verdict::pass) {
    whole.verdict.reason = fmt::format(
        "{} of {} {}, the first at {}: {}", summary.windows_as_bad,
        counted(summary.windows, "window"), worst == Verdict::fail ? "failed" : "warned",
        format_utc(summary.worst.opened), describe_window(summary.worst).reason);
  }
  for (Finding& finding : whole.findings) {
    const Recurrence& seen = summary.recurrences.at(finding.number);
    describe_own_finding(seen.first_kind, finding);
    finding.evidence = evidence_over_time(finding, seen, summary.windows);
  }
  return std::move(whole);
}

}  // namespace fabricmark
