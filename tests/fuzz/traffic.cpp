#include "fuzzing.hpp"
#include "job/ideal.hpp"
#include "job/job_parts.hpp"
#include "job/size_distribution.hpp"
#include "job/traffic_file.hpp"
#include "text/text_file.hpp"

void fabricmark::try_input(const std::string& text) {
  const auto plain = if_accepted([&] { return plain_text("f", text); });
  if (!plain) return;
  const TrafficText file{"f", *plain};
  if (const auto sizes = if_accepted([&] { return SizeDistribution(file); }))
    require(sizes->mean_between(0, 0.5) <= sizes->mean_between(0.5, 1) * 1.001, "sizes rise");

  constexpr Rank most_nodes = 1000;
  for (const auto format :
       {TrafficFormat::automatic, TrafficFormat::htsim, TrafficFormat::hpcc, TrafficFormat::csv}) {
    const auto job = if_accepted([&] { return read_traffic(file, format, StartUnit::automatic); });
    if (!job || job->nodes > most_nodes) continue;
    std::size_t transfers = 0;
    for (const JobPart& part : divide_job(*job, job->nodes)) transfers += part.outgoing.size();
    require(transfers == job->transfers.size(), "each transfer has one sender");
    require(ideal_seconds(PortCeilings::uniform(job->nodes, 1), *job) > 0, "a job takes time");
  }
}
