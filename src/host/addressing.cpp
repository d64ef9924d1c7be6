#include "host/addressing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum_order.hpp"

namespace fabricmark {
namespace {

bool is_empty(const IpAddress& gid) { return gid == IpAddress{} || gid == IpAddress{{0xfe, 0x80}}; }

GidKind kind_of(const RdmaPort& port, const GidEntry& entry) {
  if (port.link_layer == LinkLayer::infiniband) return GidKind::infiniband;
  if (entry.gid.is_ipv4()) return entry.roce_v2 ? GidKind::v2_ipv4 : GidKind::v1_ipv4;
  if (!entry.roce_v2) return GidKind::v1_ipv6;
  return entry.gid.is_link_local() ? GidKind::v2_link_local : GidKind::v2_ipv6;
}

bool passes(const GidEntry& entry, const GidFilter& filter) {
  return !is_empty(entry.gid) && (!filter.index || *filter.index == entry.index) &&
         (!filter.subnet || filter.subnet->contains(entry.gid)) &&
         (filter.interface.empty() || entry.interface.empty() ||
          filter.interface == entry.interface);
}

}  // namespace

bool is_self_assigned(const IpAddress& address) {
  static const Subnet range = parse_subnet("169.254.0.0/16");
  return range.contains(address);
}

std::vector<GidChoice> usable_gids(const RdmaPort& port, const GidFilter& filter) {
  std::vector<GidChoice> choices;
  for (const auto& entry : port.gids) {
    if (passes(entry, filter)) choices.push_back({kind_of(port, entry), entry.index, entry.gid});
  }
  static constexpr std::array best_first{GidKind::infiniband, GidKind::v2_ipv4,
                                         GidKind::v2_ipv6,    GidKind::v2_link_local,
                                         GidKind::v1_ipv4,    GidKind::v1_ipv6};
  const auto order = [&](const GidChoice& choice) {
    return std::tuple(place_in(best_first, choice.kind),
                      std::ranges::find(filter.preferred, choice.gid), is_self_assigned(choice.gid),
                      choice.index);
  };
  std::sort(choices.begin(), choices.end(), [&](auto& a, auto& b) { return order(a) < order(b); });
  choices.erase(std::unique(choices.begin(), choices.end(),
                            [](auto& a, auto& b) { return a.kind == b.kind; }),
                choices.end());
  return choices;
}

std::string describe_gids(const RdmaPort& port) {
  Strings listed;
  for (const auto& entry : port.gids) {
    if (is_empty(entry.gid)) continue;
    listed.push_back(
        fmt::format("{} {} ({})", entry.index, entry.gid.text(), name_of(kind_of(port, entry))));
  }
  return listed.empty() ? "none" : join(listed);
}

std::optional<int> pkey_index(const RdmaPort& port, std::optional<std::int64_t> wanted) {
  std::optional<int> limited;
  for (int index = 0; index < std::ssize(port.pkeys); ++index) {
    const int partition = port.pkeys[index] & partition_mask;
    if (partition == 0 || (wanted && (*wanted & partition_mask) != partition)) continue;
    if ((port.pkeys[index] & full_membership) != 0) return index;
    if (!limited) limited = index;
  }
  return limited;
}

}  // namespace fabricmark
