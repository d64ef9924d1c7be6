#include "output/job_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "base/units.hpp"
#include "output/case_columns.hpp"
#include "output/figures.hpp"
#include "output/gpu_text.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

/// Less lateness than this hardly moves a p99, or a completion time.
constexpr double most_late_transfers = 0.01;
constexpr double most_late_time = 0.03;
/// A shaper's burst can let a job beat its ideal by a little.
constexpr double least_likely_ratio = 0.95;

std::string format_seconds(double seconds) { return format_micros(1e6 * seconds); }

bool was_posted_late(const JobFigures& job) {
  return static_cast<double>(job.late_transfers) >
             most_late_transfers * static_cast<double>(job.transfers) ||
         job.chain_late_us > most_late_time * 1e6 * job.completion_seconds.value_or(0);
}

class JobText {
 public:
  JobText(const TextLines& names, const CaseTally& tally, const WorkloadTally& workload)
      : names_(names), tally_(tally), workload_(workload), job_(workload.job.figures()) {}

  std::string title() const {
    const WorkloadRecord& record = workload_.record;
    const auto windows = std::ssize(workload_.job.windows());
    return fmt::format("{}{} over {}{}, {} of {} in all{}",
                       tally_.workloads().size() > 1 ? record.name + ": " : "",
                       PlannedWorkload(tally_.header(), record).job_name, name_of(record.transport),
                       describe_memory(record), counted(job_.transfers, "transfer"),
                       format_rough_bytes(job_.job_bytes.value_or(0)),
                       windows > 1 ? ", over " + counted(windows, "window") : "");
  }

  std::vector<TitledLines> items(bool verbose) const {
    std::vector<TitledLines> all{{"completed", completion()}, {"open", unfinished()},
                                 {"load", offered_load()},    {"steps", steps()},
                                 {"by size", size_table()},   {"chain", chain(verbose)},
                                 {"late", lateness(verbose)}};
    if (job_.completion_is_lower_bound) all[0].first = "cut off";
    if (verbose) all.insert(all.end(), {{"worst", worst_transfers()}, {"mean rate", mean_rate()}});
    return all;
  }

 private:
  std::string marked(const std::string& figure) const {
    return at_least(job_.completion_is_lower_bound, figure);
  }

  Strings completion() const {
    const auto& windows = workload_.job.windows();
    Strings lines{fmt::format(
        "{}{}{}", marked(format_seconds(job_.completion_seconds.value_or(0))),
        windows.size() > 1 ? " on average" : "",
        job_.completion_ratio
            ? fmt::format(", {} the ideal of {}", marked(format_factor(job_.completion_ratio)),
                          format_seconds(*job_.ideal_seconds))
            : "; set link_rate to get the ideal and the slowdowns")};
    if (windows.size() < 2) return lines;
    const auto range = std::ranges::minmax(windows, {}, &JobRecord::completion_seconds);
    const auto time_of = [](const JobRecord& each) {
      return at_least(each.completion_is_lower_bound,
                      format_seconds(each.completion_seconds.value_or(0)));
    };
    lines.push_back(fmt::format("from {} to {}", time_of(range.min), time_of(range.max)));
    if (const Confidence& repeats = job_.repeated_completion_seconds; repeats.mean)
      lines.back() += "; the mean is within " + format_seconds(*repeats.high - *repeats.mean) +
                      " with 95% confidence";
    return lines;
  }

  Strings unfinished() const {
    if (!job_.completion_is_lower_bound) return {};
    return {
        fmt::format("{} finished, {} unfinished, {} not started; {} is known to have arrived",
                    job_.finished_transfers, job_.unfinished_transfers, job_.unstarted_transfers,
                    format_rough_bytes(job_.moved_bytes.value_or(0))),
        "all count in every figure, with the time that they had waited; >= marks a lower bound"};
  }

  Strings offered_load() const {
    if (!job_.offered_load) return {};
    return {format_share(job_.offered_load) + " of the senders' links was offered"};
  }

  Strings steps() const {
    const Times& times = job_.step_us;
    if (!times.count) return {};
    const auto time = [&](std::optional<double> us) {
      return at_least(times.unfinished > 0, format_micros(us));
    };
    return {fmt::format("{}: mean {}, p50 {}, p99 {}, max {}", *times.count, time(times.mean),
                        time(times.p50), time(times.p99), time(times.max))};
  }

  Strings size_table() const {
    std::vector<Strings> rows{
        {"size", "transfers", "time p50", "p99", "max", "slowdown p50", "p99", "max"}};
    const auto add_row = [&](const std::string& sizes, const Times& us, const Times& slowdown) {
      Strings& row = rows.emplace_back(Strings{sizes, std::to_string(us.count.value_or(0))});
      const auto add_cells = [&](const Times& times, auto format) {
        for (const auto value : {times.p50, times.p99, times.max})
          row.push_back(value ? at_least(times.unfinished > 0, format(value)) : "");
      };
      add_cells(us, format_micros);
      add_cells(slowdown, format_factor);
    };
    const auto classes = workload_.job.size_classes();
    for (const SizeClassSummary& each : classes) {
      const auto least = format_rough_bytes(each.min_bytes);
      const auto most = format_rough_bytes(each.max_bytes);
      add_row(least == most ? most : least + " to " + most, each.transfer_us, each.slowdown);
    }
    if (classes.size() > 1) add_row("all", job_.transfer_us, job_.slowdown);
    return split_lines(format_table(rows, "", "lrrrrrrr"));
  }

  std::string ends_of(const auto& transfer) const {
    return names_.label(transfer.src) + " -> " + names_.label(transfer.dst);
  }

  static std::string time_and_loss(double completion_us, std::optional<double> lost_us,
                                   bool is_lower_bound) {
    const auto time = [&](double us) { return at_least(is_lower_bound, format_micros(us)); };
    return time(completion_us) + (lost_us ? ", " + time(*lost_us) + " over the ideal" : "");
  }

  std::string describe(const ChainLink& link) const {
    return fmt::format(
        "{}, transfer {} of {}: {}", ends_of(link), link.transfer, format_rough_bytes(link.bytes),
        time_and_loss(link.completion_us, link.lost_us, link.status != TransferStatus::finished));
  }

  Strings chain(bool verbose) const {
    if (!job_.chain_transfers) return {};
    const auto& links = workload_.job.chain_links();
    const auto opening =
        fmt::format("{}the job {} ", workload_.job.windows().size() > 1 ? "at its slowest, " : "",
                    job_.completion_is_lower_bound ? "got as far as" : "ended with");
    if (*job_.chain_transfers == 1) return {opening + describe(links.at(0))};
    Strings lines{fmt::format(
        "{}{}, each released by the one before: {}", opening,
        counted(*job_.chain_transfers, "transfer"),
        time_and_loss(*job_.chain_us, job_.chain_lost_us, job_.completion_is_lower_bound))};
    Strings ends;
    for (const ChainEndSummary& end : workload_.job.chain_ends()) {
      ends.push_back(fmt::format(
          "{} {} {} of them: {}", names_.label(end.rank),
          end.direction == Direction::tx ? "sent" : "received", end.transfers,
          time_and_loss(end.completion_us, end.lost_us, job_.completion_is_lower_bound)));
    }
    std::ranges::move(first_few(std::move(ends), "--csv chain_ends",
                                verbose ? TextLines::most_listed : TextLines::slowest_listed),
                      std::back_inserter(lines));
    if (!verbose || *job_.chain_transfers > static_cast<std::int64_t>(TextLines::most_listed))
      return lines;
    for (const ChainLink& link : links)
      lines.push_back(fmt::format("{}. {}", link.position + 1, describe(link)));
    return lines;
  }

  Strings lateness(bool verbose) const {
    if (!was_posted_late(job_) && (!verbose || job_.late_transfers == 0)) return {};
    return {fmt::format("fabricmark itself posted {} late, and held up the chain by {}",
                        counted(job_.late_transfers, "transfer"),
                        format_micros(job_.chain_late_us.value_or(0)))};
  }

  Strings worst_transfers() const {
    Strings lines;
    const auto add = [&](const char* name, const JobTally::Worst& worst, auto format) {
      if (!worst.transfer) return;
      const TransferRecord& its = *worst.transfer;
      lines.push_back(
          fmt::format("{} {}  {}, transfer {} of {}", name,
                      at_least(its.status != TransferStatus::finished, format(worst.figure)),
                      ends_of(its), its.transfer, format_rough_bytes(its.bytes)));
    };
    add("time", workload_.job.longest_transfer(), format_micros);
    if (job_.slowdown.count) add("slowdown", workload_.job.most_slowed_transfer(), format_factor);
    return lines;
  }

  Strings mean_rate() const {
    const WorkloadSummary& summary = tally_.summary(workload_);
    if (!summary.gbps) return {};
    return {fmt::format("{} over {}, pauses included", format_gbps(summary.gbps),
                        counted(summary.flow_count, "flow"))};
  }

  const TextLines& names_;
  const CaseTally& tally_;
  const WorkloadTally& workload_;
  JobFigures job_;
};

}  // namespace

void JobBlocks::add(const TextLines& names, const CaseTally& tally, Verdict verdict) {
  for (const WorkloadTally& workload : tally.workloads()) {
    if (!workload.job.is_measured()) continue;
    const JobText text(names, tally, workload);
    blocks_.push_back({fmt::format("case {}, {}", tally.record().case_id + 1, text.title()),
                       text.items(false), verdict == Verdict::pass});
  }
}

void JobBlocks::print(const Screen& screen) const {
  std::size_t printed = 0;
  for (const Block& block : blocks_) {
    if (printed == most_blocks || (block.has_passed && blocks_.size() > most_blocks)) continue;
    ++printed;
    screen.blank_line();
    screen.line(block.title);
    for (const auto& [title, lines] : block.items) screen.item(std::string("  ") + title, lines);
  }
  if (printed < blocks_.size())
    screen.line("`show --verbose` has each job's times by size, and its slowest chain");
}

void print_job(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  const JobText text(out, tally, workload);
  out.print(format_line("  {}", text.title()));
  for (const auto& [title, lines] : text.items(true)) out.item(title, lines);
  out.item("doubts", doubts_about_job(workload.job));
}

Strings doubts_about_job(const JobTally& job) {
  Strings doubts;
  if (!job.is_measured()) return doubts;
  const JobFigures figures = job.figures();
  if (was_posted_late(figures))
    doubts.emplace_back(
        "fabricmark itself posted transfers late, so their times are not the network's alone; give "
        "each worker a core, or raise threads");
  if (figures.completion_ratio && *figures.completion_ratio < least_likely_ratio &&
      !figures.completion_is_lower_bound)
    doubts.emplace_back("the job beat its ideal time, so some link is faster than expected");
  return doubts;
}

}  // namespace fabricmark
