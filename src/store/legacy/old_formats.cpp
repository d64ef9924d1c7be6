#include "store/legacy/old_formats.hpp"

#include "store/result_reader.hpp"

namespace fabricmark::legacy {

RunInfo info_of(const Hdf5File& file) {
  RunInfo info;
  for_each_column<RunInfo>(
      [&](const auto& each) { info.*each.member = file.text_attribute(each.name).value_or(""); });
  return info;
}

/// In format 1 every flow lasted as long as its window.
void upgrade(ResultReader& file, std::vector<FlowRecord>& flows) {
  if (file.header().format > 1) return;
  const auto windows = file.read<WindowRecord>();
  for (FlowRecord& flow : flows) {
    if (static_cast<std::size_t>(flow.window) < windows.size())
      flow.seconds = windows[flow.window].seconds;
  }
}

/// Before format 3, every finding of a case failed it.
void upgrade(ResultReader& file, std::vector<Finding>& findings) {
  if (file.header().format > 2) return;
  for (Finding& finding : findings) {
    if (finding.case_id) finding.severity = Verdict::fail;
  }
}

}  // namespace fabricmark::legacy
