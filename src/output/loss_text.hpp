// Loss, its sources, searches and drop curves in the terminal report.
#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"
#include "verdict/loss_search.hpp"

namespace fabricmark {

void print_loss(const TextLines& out, const WorkloadSummary& summary);
/// Prints the trials and the result of the workload's search, if it had one.
void print_search(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload);
/// Gives the burst that was found, after ">" if a longer one may pass as well.
std::string burst_cell(const SearchResult& found);
/// Gives words that follow "the search".
std::string_view why_search_ended(SearchLimit limit);

/// A table of loss against load, over the cases of a test that sweeps its rate.
class DropCurve {
 public:
  /// Takes every case in order. After the last of such a test, returns its table.
  std::string add(const CaseTally& tally);

 private:
  std::vector<Strings> rows_;
  std::set<std::string> loads_;
};

}  // namespace fabricmark
