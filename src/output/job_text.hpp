#pragma once

// A job's figures in words.

#include <utility>
#include <vector>

#include "output/screen.hpp"
#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Some lines, and the title beside the first.
using TitledLines = std::pair<const char*, Strings>;

/// Collects a short block for each job, to print below the table of cases. Where there are many,
/// only jobs that did not pass get one.
class JobBlocks {
 public:
  void add(const TextLines& names, const CaseTally& tally, Verdict verdict);
  void print(const Screen& screen) const;

 private:
  static constexpr std::size_t most_blocks = 3;

  struct Block {
    std::string title;
    std::vector<TitledLines> items;
    bool has_passed{};
  };

  std::vector<Block> blocks_;
};

/// Prints the title and the figures of a job in the verbose report.
void print_job(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload);

/// Says what makes a job's times doubtful, without figures, so that the cases of a sweep share it.
Strings doubts_about_job(const JobTally& job);

}  // namespace fabricmark
