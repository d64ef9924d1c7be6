#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricmark {

struct PcieLink {
  double gigatransfers{};
  int lanes{};

  bool is_below(const PcieLink& other) const {
    return gigatransfers < other.gigatransfers || lanes < other.lanes;
  }
  /// Returns the rate after line coding.
  double gbps() const;
  /// Returns text such as "32 GT/s x16".
  std::string text() const;
};

/// Reads "32 GT/s x16" or "gen5x16".
std::optional<PcieLink> parse_pcie_link(std::string_view text);

/// A PCIe link that the traffic of several NICs may cross.
struct SharedLink {
  /// The PCI address of the device at its lower end.
  std::string address;
  double gbps{};
};

/// Returns text such as "0000:07:00.0=252.06 0000:03:00.0=504.12"
std::string shared_links_text(const std::vector<SharedLink>& links);
std::vector<SharedLink> parse_shared_links(const std::string& text);

}  // namespace fabricmark
