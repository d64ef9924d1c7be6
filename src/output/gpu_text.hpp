// GPUs, collectives and copies in the terminal report.
#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Gives a suffix such as ", GPU memory", or nothing if both ends use host memory.
std::string describe_memory(const WorkloadRecord& workload);

/// Prints the title and the figures of a workload of collectives or copies.
void print_gpu_workload(const TextLines& out, const CaseTally& tally,
                        const WorkloadTally& workload);

/// Lists the members of a collective, or the copies, that have no rate, with their causes.
Strings describe_failed_gpu_streams(const TextLines& out, const WorkloadTally& workload);

/// Lists the load, clocks and links of the GPUs that the case used.
Strings describe_gpus(const CaseTally& tally, const TextLines& out);

/// Compares the same pattern and size over several transports and memories, to show which of these
/// layers loses the bandwidth.
class Ladder {
 public:
  /// Takes every case in order.
  void add(const CaseTally& tally);
  /// The table is empty unless some pattern and size ran both with and without GPUs.
  std::string table() const;

 private:
  struct Rung {
    std::int32_t case_id{};
    std::string layer;
    bool uses_gpus{};
    std::optional<double> gbps;
  };
  /// The key is the pattern and size in words, and the window count, which tells schedules apart.
  std::map<std::pair<std::string, std::size_t>, std::vector<Rung>> ladders_;
};

}  // namespace fabricmark
