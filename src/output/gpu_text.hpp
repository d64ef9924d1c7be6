// GPUs, collectives and copies in the terminal report.
#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Such as ", GPU memory"; empty for host memory at both ends.
std::string describe_memory(const WorkloadRecord& workload);

/// For a workload of nccl or gpu_copy: its title and its figures.
void print_gpu_workload(const TextLines& out, const CaseTally& tally,
                        const WorkloadTally& workload);

/// Their use, clocks and links. Empty if the case used none.
Strings describe_gpus(const CaseTally& tally, const TextLines& out);

/// The same pattern and size over several layers, to show which of them loses the bandwidth.
class Ladder {
 public:
  /// Takes every case in order.
  void add(const CaseTally& tally, const RunHeader& header);
  /// Empty unless some pattern and size ran both with and without GPUs.
  std::string table() const;

 private:
  struct Rung {
    std::int32_t case_id{};
    std::string layer;
    bool uses_gpus{};
    std::optional<double> gbps;
  };
  /// By pattern and size in words, and by the number of windows, which tells schedules apart.
  std::map<std::pair<std::string, std::size_t>, std::vector<Rung>> ladders_;
};

}  // namespace fabricmark
