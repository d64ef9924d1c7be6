#include "store/legacy/old_formats.hpp"

#include "store/result_reader.hpp"

namespace fabricmark::legacy {

/// Before format 4 there are only the root's attributes.
void upgrade(ResultReader& file, std::vector<RunInfo>& info) {
  if (!is_old(file.header().format)) return;
  info.resize(1);
  for_each_column<RunInfo>([&](const auto& each) { info[0].*each.member = file.attribute(each.name); });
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
