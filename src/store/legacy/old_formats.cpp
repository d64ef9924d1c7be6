#include "store/legacy/old_formats.hpp"

#include "store/result_reader.hpp"

namespace fabricmark::legacy {

/// Before format 4 there are only the root's attributes.
void upgrade(ResultReader& file, std::vector<RunInfo>& info) {
  if (!is_old(file.header().format)) return;
  info.resize(1);
  for_each_column<RunInfo>(
      [&](const auto& each) { info[0].*each.member = file.attribute(each.name); });
}

/// Format 3 has a GPU's path only in words.
void upgrade(ResultReader& file, std::vector<Endpoint>& endpoints) {
  if (!is_old(file.header().format)) return;
  for (Endpoint& each : endpoints) {
    if (each.gpu_pairing.starts_with("same PCIe switch")) each.gpu_path = GpuPath::pcie_switch;
    if (each.gpu_pairing.starts_with("Data Direct")) each.gpu_path = GpuPath::data_direct;
  }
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
