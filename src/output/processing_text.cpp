#include "output/processing_text.hpp"

#include <fmt/core.h>

#include "output/figures.hpp"

namespace fabricmark {

std::string describe_processing_limit(const TextLines& names, const WorkloadTally& workload) {
  const auto& ranks = workload.receivers.limiting_ranks();
  if (ranks.empty()) return "";
  return fmt::format("the processing and not the network was the limit at {}{}",
                     names.label(*ranks.begin()),
                     ranks.size() > 1 ? fmt::format(" and {} more", ranks.size() - 1) : "");
}

void print_processing(const TextLines& out, const WorkloadTally& workload,
                      const WorkloadSummary& summary) {
  if (!summary.processing_error) return;
  Strings lines{
      fmt::format("{}; results are within {:.1g} of the reference",
                  summary.processed_gbps ? format_gbps(summary.processed_gbps) : "nothing",
                  *summary.processing_error)};
  if (auto limit = describe_processing_limit(out, workload); !limit.empty()) {
    lines.push_back(std::move(limit));
  } else if (summary.processing_limited == false) {
    lines.emplace_back("the processing kept up with what arrived");
  }
  out.item("processed", lines);
}

}  // namespace fabricmark
