// The flow lists of the simulator HPCC: a count, and then a line for each flow.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.hpp"
#include "job/traffic_file.hpp"

namespace fabricmark {

Job read_hpcc(const TrafficText& file, StartUnit unit) {
  Job job{.path = file.path};
  int count_line = 0;
  std::int64_t count = 0;
  std::set<std::int64_t> priorities;
  std::vector<std::string_view> words;
  file.for_each_line([&](int number, std::string_view line) {
    split_into(words, line);
    if (count_line == 0) {
      if (words.size() > 1)
        throw InputError("a flow list begins with its count alone; add that line");
      count_line = number;
      count = read_count(words[0]);
      return true;
    }
    if (words.size() != 6)
      throw InputError(
          fmt::format("the line has {}; write source, destination, priority, port, bytes and start",
                      counted(std::ssize(words), "word")));
    priorities.insert(read_count(words[2]));
    add_read_transfer(
        job, {.src = read_node(words[0]),
              .dst = read_node(words[1]),
              .bytes = read_size(words[4]),
              .start = read_start(words[5], unit == StartUnit::automatic ? StartUnit::s : unit),
              .origin = number});
    return true;
  });
  if (count != std::ssize(job.transfers))
    throw file.error_at(
        count_line,
        fmt::format(
            "the count is {}, but the file has {}; correct the count, or get the whole file", count,
            counted(std::ssize(job.transfers), "flow")));
  if (job.transfers.empty()) return job;

  // HPCC's generator begins at 2 s, which is no part of the job.
  const Nanos first = std::ranges::min(job.transfers, {}, &Transfer::start).start;
  for (Transfer& each : job.transfers) each.start -= first;
  if (first > 0)
    job.notes.push_back(fmt::format("{}: times count from the first start, which is at {}",
                                    file.path, format_duration(first)));
  if (priorities.size() > 1)
    job.notes.push_back(file.path + ": the priorities have no effect here");
  return job;
}

}  // namespace fabricmark
