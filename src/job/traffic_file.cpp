#include "job/traffic_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "job/triggers.hpp"

namespace fabricmark {
namespace {

TrafficFormat format_of(const TrafficText& file) {
  TrafficFormat format = TrafficFormat::csv;
  file.for_each_line([&](int /*number*/, std::string_view line) {
    std::vector<std::string_view> words;
    split_into(words, line);
    const std::string first = lower_case(words[0]);
    if (first == "nodes" || first == "connections" || first.find("->") != std::string::npos)
      format = TrafficFormat::htsim;
    if (words.size() == 1 && whole_number(first)) format = TrafficFormat::hpcc;
    return false;
  });
  return format;
}

}  // namespace

Job read_traffic(const TrafficText& file, TrafficFormat format, StartUnit unit) {
  if (format == TrafficFormat::automatic) format = format_of(file);
  Job job = format == TrafficFormat::htsim  ? read_htsim(file, unit)
            : format == TrafficFormat::hpcc ? read_hpcc(file, unit)
                                            : read_csv(file, unit);
  if (job.transfers.empty())
    throw InputError(file.path + ": has no transfer; give a file that lists some");
  for (const Transfer& each : job.transfers) {
    if (std::max(each.src, each.dst) < job.nodes) continue;
    job.nodes = std::max(each.src, each.dst) + 1;
    job.nodes_line = each.origin;
  }
  if (const auto stuck = find_stuck_transfer(job))
    throw file.error_at(job.transfers[stuck->transfer].origin, stuck->cause);
  return job;
}

}  // namespace fabricmark
