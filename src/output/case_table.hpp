#pragma once

#include <map>

#include "output/case_columns.hpp"
#include "output/screen.hpp"

namespace fabricmark {

/// The table of a run's cases, with a row for each workload. Its columns follow from the header, so
/// that a row can be printed as soon as its case ends.
class CaseTable {
 public:
  /// `header` must outlive it.
  explicit CaseTable(const RunHeader& header);

  /// Prints a case's rows, below a heading if their columns are not those of the rows before.
  void print(const Screen& screen, const CaseTally& tally, const Judgement& judgement);

 private:
  struct Line {
    PlannedWorkload planned;
    /// The texts that tell it from the others, by their headings.
    StringMap labels;
  };
  /// Cases that follow each other, and share their columns.
  struct Block {
    std::vector<const Line*> lines;
    Strings keys;
    /// Each column of labels has its heading and its width.
    std::vector<std::pair<std::string, std::size_t>> labels{};
    std::vector<const CaseColumn*> figures{};
    /// The labels are too wide to stand beside the figures, so each row has them above it.
    bool labels_apart{};
  };

  /// Chooses the block's columns, and returns whether those that it needs fit the screen.
  bool lay_out(Block& block) const;
  void add_test(Block test);
  void print_row(const Screen& screen, const Block& block, const Line& line,
                 const MeasuredWorkload& measured) const;
  std::string number_cell(const std::string& number) const;

  /// These two are indexed by case.
  std::vector<std::vector<Line>> lines_;
  std::vector<std::size_t> block_of_;
  std::vector<Block> blocks_;
  const Block* headed_ = nullptr;
};

}  // namespace fabricmark
