#include "output/case_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/printable.hpp"
#include "base/units.hpp"
#include "output/text_lines.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t verdict_width = 6;
constexpr std::size_t column_gap = 2;
constexpr int traffic_priority = 4;
constexpr int lowest_priority = 6;

const char* short_word_for(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass: return "PASS";
    case Verdict::warn: return "WARN";
    case Verdict::fail: return "FAIL";
    case Verdict::skipped: return "SKIP";
    case Verdict::incomplete: break;
  }
  return "PART";
}

std::string padded_cell(const std::string& text, std::size_t width, bool to_the_right) {
  const std::string padding(width - std::min(width, columns_of(text)), ' ');
  return (to_the_right ? padding + text : text + padding) + std::string(column_gap, ' ');
}

std::string without_end_blanks(const std::string& text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Gives words such as "rc write 1MiB" or "tcp moe", less what the swept keys say.
std::string traffic_of(const PlannedWorkload& planned, const StringMap& swept) {
  const WorkloadRecord& workload = *planned.record;
  Strings words;
  const auto add = [&](const std::string& key, std::string_view word) {
    if (!swept.contains(key) && !swept.contains(workload.name + "." + key))
      words.emplace_back(word);
  };
  add("transport", name_of(workload.transport));
  if (planned.is_job()) {
    if (!swept.contains(workload.name + ".traffic")) add("job", planned.job_name);
  } else {
    add("op", name_of(workload.op));
    if (workload.size) add("size", format_bytes(*workload.size));
  }
  return join(words, " ");
}

bool has_key(const Strings& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

}  // namespace

CaseTable::CaseTable(const RunHeader& header) : lines_(header.cases.size()) {
  std::vector<std::vector<const SweptRecord*>> swept(header.cases.size());
  for (const SweptRecord& each : header.swept) swept.at(each.case_id).push_back(&each);
  for (const WorkloadRecord& each : header.workloads)
    lines_.at(each.case_id).push_back({PlannedWorkload(header, each), {}});
  Block test;
  for (std::size_t id = 0; id < header.cases.size(); ++id) {
    const CaseRecord& record = header.cases[id];
    StringMap labels{{"case", record.test}};
    std::string name = record.test;
    for (const SweptRecord* each : swept[id]) {
      labels[each->key] = each->value;
      name += fmt::format(" {}={}", each->key, each->value);
      if (!has_key(test.keys, each->key)) test.keys.push_back(each->key);
    }
    // The victims' own case has another name, and older files do not list the swept values.
    if (name != record.name) labels = {{"case", record.name}};
    for (Line& line : lines_[id]) {
      line.labels = labels;
      // A sweep of the setting `traffic` keeps this heading for itself.
      line.labels.try_emplace("traffic", traffic_of(line.planned, labels));
      if (lines_[id].size() > 1) line.labels["workload"] = line.planned.record->name;
      for (auto& [heading, text] : line.labels) text = printable(text);
      test.lines.push_back(&line);
    }
    if (id + 1 < header.cases.size() && header.cases[id + 1].test == record.test) continue;
    add_test(std::exchange(test, {}));
    block_of_.resize(id + 1, blocks_.size() - 1);
  }
}

void CaseTable::add_test(Block test) {
  if (!blocks_.empty() && blocks_.back().keys == test.keys) {
    Block both = blocks_.back();
    both.lines.insert(both.lines.end(), test.lines.begin(), test.lines.end());
    if (lay_out(both)) {
      blocks_.back() = std::move(both);
      return;
    }
  }
  test.labels_apart = !lay_out(test);
  if (test.labels_apart) lay_out(test);
  blocks_.push_back(std::move(test));
}

bool CaseTable::lay_out(Block& block) const {
  // The last cell needs no gap.
  const auto row_room = screen_width - verdict_width - number_cell("").size() + column_gap;
  block.labels.clear();
  block.figures.clear();
  std::size_t taken = 0;
  const auto takes = [&](std::size_t width, bool needed) {
    if (!needed && taken + width + column_gap > row_room) return false;
    taken += width + column_gap;
    return true;
  };
  const auto add_label = [&](const std::string& heading, bool needed) {
    std::size_t width = 0;
    for (const Line* line : block.lines) {
      if (const auto text = line->labels.find(heading); text != line->labels.end())
        width = std::max({width, columns_of(text->second), columns_of(printable(heading))});
    }
    if (width > 0 && !block.labels_apart && takes(width, needed))
      block.labels.emplace_back(heading, width);
  };
  add_label("case", true);
  for (const auto& key : block.keys) add_label(key, true);
  add_label("workload", true);
  for (int priority = 0; priority <= lowest_priority; ++priority) {
    if (priority == traffic_priority && !has_key(block.keys, "traffic"))
      add_label("traffic", false);
    for (const CaseColumn& column : case_columns()) {
      const auto applies = [&](const Line* line) { return column.applies(line->planned); };
      if (column.priority == priority && std::ranges::any_of(block.lines, applies) &&
          takes(column.width, priority == 0))
        block.figures.push_back(&column);
    }
  }
  std::ranges::sort(block.figures);
  return taken <= row_room;
}

std::string CaseTable::number_cell(const std::string& number) const {
  return padded_cell(number, std::to_string(lines_.size()).size(), true);
}

void CaseTable::print(const Screen& screen, const CaseTally& tally, const Judgement& judgement) {
  const auto id = tally.record().case_id;
  const Block& block = blocks_.at(block_of_.at(id));
  if (std::exchange(headed_, &block) != &block) {
    auto heading = number_cell("#");
    for (const auto& [label, width] : block.labels) heading += padded_cell(label, width, false);
    for (const CaseColumn* each : block.figures)
      heading += padded_cell(each->heading, each->width, true);
    screen.blank_line();
    screen.unwrapped("", {without_end_blanks(heading)}, Colour::none, verdict_width);
  }
  if (judgement.verdict.verdict == Verdict::skipped && lines_[id].size() > 1) {
    // One row stands for all of its workloads.
    Line whole = lines_[id][0];
    for (const char* heading : {"workload", "traffic"}) whole.labels.erase(heading);
    const WorkloadTally& first = tally.workloads().at(0);
    return print_row(screen, block, whole, {tally, first, tally.summary(first), judgement});
  }
  for (std::size_t index = 0; index < lines_[id].size(); ++index) {
    const WorkloadTally& workload = tally.workloads().at(index);
    print_row(screen, block, lines_[id][index],
              {tally, workload, tally.summary(workload), judgement});
  }
}

void CaseTable::print_row(const Screen& screen, const Block& block, const Line& line,
                          const MeasuredWorkload& measured) const {
  const Verdict verdict = measured.judgement.verdict.verdict;
  const CaseRecord& record = measured.tally.record();
  auto row = number_cell(std::to_string(record.case_id + 1));
  const char* title = short_word_for(verdict);
  if (block.labels_apart) {
    const auto whose = line.labels.contains("workload") ? ", " + line.planned.record->name : "";
    screen.item(std::exchange(title, ""), {row + record.name + whose}, colour_of(verdict),
                verdict_width);
    row = number_cell("");
  }
  for (const auto& [heading, width] : block.labels)
    row += padded_cell(line.labels.contains(heading) ? line.labels.at(heading) : "", width, false);
  if (verdict != Verdict::skipped && line.planned.only_has_to_work) {
    const auto flows = measured.summary.flow_count;
    row += fmt::format("{} of {} worked", flows - measured.summary.failed_flows,
                       counted(flows, "flow"));
  } else if (verdict != Verdict::skipped) {
    for (const CaseColumn* each : block.figures) {
      const bool applies = each->applies(line.planned);
      const auto cell = applies ? each->cell(measured) : "";
      row += padded_cell(applies && cell.empty() ? "-" : cell, each->width, true);
    }
  }
  screen.unwrapped(title, {without_end_blanks(row)}, colour_of(verdict), verdict_width);
}

}  // namespace fabricmark
