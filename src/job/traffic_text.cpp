#include "job/traffic_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/ranges.hpp"
#include "job/job_limits.hpp"

namespace fabricmark {
namespace {

double nanos_in(StartUnit unit) {
  switch (unit) {
    case StartUnit::ps: return 1e-3;
    case StartUnit::ns: return 1;
    case StartUnit::ms: return millisecond;
    case StartUnit::s: return second;
    case StartUnit::automatic:
    case StartUnit::us: break;
  }
  return microsecond;
}

std::optional<std::int64_t> whole_up_to(std::string_view text, std::int64_t most) {
  const auto number = number_in(text);
  if (!number || *number < 0 || *number > static_cast<double>(most) ||
      *number != std::floor(*number))
    return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

/// A wrong file may have one very long word.
std::string quoted_start(std::string_view text) {
  constexpr std::size_t longest = 40;
  return fmt::format("\"{}{}\"", text.substr(0, longest), text.size() > longest ? "..." : "");
}

}  // namespace

InputError TrafficText::error_at(int line, std::string_view cause) const {
  return InputError(fmt::format("{}:{}: {}", path, line, cause));
}

void TrafficText::for_each_line(const std::function<bool(int, std::string_view)>& visit) const {
  constexpr int lines_per_pulse = 4096;
  int number = 0;
  for (std::size_t begin = 0; begin < text.size();) {
    const auto end = std::min(text.find('\n', begin), text.size());
    const auto line = text.substr(begin, end - begin);
    begin = end + 1;
    if (++number % lines_per_pulse == 0 && keep_alive) keep_alive();
    const auto first = line.find_first_not_of(" \t");
    if (first == std::string_view::npos || line[first] == '#') continue;
    try {
      if (!visit(number, line)) return;
    } catch (const InputError& error) {
      throw error_at(number, error.what());
    }
  }
}

void split_into(std::vector<std::string_view>& words, std::string_view line) {
  words.clear();
  for (auto at = line.find_first_not_of(" \t"); at < line.size() && line[at] != '#';) {
    const auto end = std::min(line.find_first_of(" \t", at), line.size());
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(" \t", end);
  }
}

Rank read_node(std::string_view text) {
  if (const auto node = whole_up_to(text, most_names - 1)) return static_cast<Rank>(*node);
  throw InputError(
      fmt::format("{} is not a node; write a number from 0 to {}, where n is the nth endpoint",
                  quoted_start(text), most_names - 1));
}

std::int64_t read_count(std::string_view text) {
  if (const auto count = whole_up_to(text, INT32_MAX)) return *count;
  throw InputError(fmt::format("{} is not a whole number from 0 to {}; correct it",
                               quoted_start(text), INT32_MAX));
}

std::int64_t read_size(std::string_view text) {
  // "2.000" may be two thousand, which parse_bytes refuses.
  const auto plain = text.ends_with(".000") ? std::nullopt : whole_up_to(text, largest_transfer);
  const auto size = plain ? *plain : parse_bytes(text);
  if (size >= 0 && size <= largest_transfer) return size;
  throw InputError(fmt::format("a size of {} is out of range; choose up to {}", quoted_start(text),
                               format_bytes(largest_transfer)));
}

Nanos read_start(std::string_view text, StartUnit unit) {
  const auto number = number_in(text);
  const double nanos =
      number ? *number * nanos_in(unit) : static_cast<double>(parse_duration(text));
  if (nanos >= 0 && nanos <= latest_start) return std::llround(nanos);
  throw InputError(
      fmt::format("a start of {}{} is out of range; choose from 0 to {}, or set "
                  "start_unit",
                  quoted_start(text), number ? fmt::format(" {}", name_of(unit)) : "",
                  format_duration(latest_start)));
}

void add_read_transfer(Job& job, Transfer transfer) {
  if (transfer.src == transfer.dst)
    throw InputError(fmt::format("node {} sends to itself; remove the line", transfer.src));
  if (transfer.bytes == 0)
    throw InputError("the transfer has no size, and would never end; give it one above 0");
  if (std::ssize(job.transfers) == most_transfers)
    throw InputError(
        fmt::format("a job has at most {} transfers; divide the file", most_transfers));
  transfer.id = static_cast<TransferId>(job.transfers.size());
  job.transfers.push_back(transfer);
}

void note_start_unit(Job& job, StartUnit unit, std::string_view why) {
  Nanos last = 0;
  for (const Transfer& each : job.transfers) last = std::max(last, each.start);
  job.notes.push_back(fmt::format(
      "{}: start is read in {}, {}, so the latest is {}; set start_unit if that is wrong", job.path,
      name_of(unit), why, last > 0 ? format_duration(last) : "under 1ns"));
}

}  // namespace fabricmark
