#pragma once

// Which of a scenario's levels and flags decides each setting of a test.

#include "scenario/draft.hpp"

namespace fabricmark {

/// A sweep. Workloads that inherit it share it, and so move through it together.
struct Axis {
  const Assignment* assignment;
  /// The label is KEY, or WORKLOAD.KEY for a sweep of one workload's own.
  std::string label;
  /// The cases are the cross product of the dimensions. Zipped axes share one.
  std::size_t dimension;
};

/// The assignments that hold for one test.
struct ResolvedTest {
  /// For each workload, the assignment that wins for each setting that has one.
  std::vector<std::vector<const Assignment*>> winners;
  Strings workload_names;
  std::vector<Axis> axes;
  /// This says why a flag leaves nothing of the test, and is empty if none does.
  std::string skip_reason;
};

/// Flags win over the file, and within each an inner level wins over an outer one.
ResolvedTest resolve(const Draft& draft, const TestDraft& test);

/// Whether the file makes the test optional, and no flag says anything about that.
bool is_written_as_optional(const Draft& draft, const TestDraft& test);

}  // namespace fabricmark
