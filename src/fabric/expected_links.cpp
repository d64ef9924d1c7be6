#include "fabric/expected_links.hpp"

#include <fmt/core.h>

#include <bit>
#include <map>
#include <set>

#include "base/ranges.hpp"
#include "model/pcie_link.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_notes = 12;
constexpr std::size_t most_values_named = 3;

/// The NICs that say what is usual on a rail, each with its number of votes.
using RailVotes = std::vector<std::pair<const Endpoint*, int>>;

/// The mode of the values. A tie goes to the larger, since links degrade and do not improve.
template <class T>
std::optional<T> commonest_of(const std::map<T, int>& counts) {
  std::optional<T> best;
  for (const auto& [value, count] : counts) {
    if (!best || count >= counts.at(*best)) best = value;
  }
  return best;
}

template <class T>
std::optional<T> commonest_on_rail(const RailVotes& votes,
                                   std::optional<T> (*of)(const Endpoint&)) {
  std::map<T, int> counts;
  for (const auto& [endpoint, weight] : votes) {
    if (const auto value = of(*endpoint)) counts[*value] += weight;
  }
  return commonest_of(counts);
}

std::optional<std::int32_t> rdma_mtu(const Endpoint& endpoint) {
  return endpoint.rdma_device.empty() ? std::nullopt : endpoint.mtu;
}

/// RoCE's headers take 96 bytes of an interface's.
void apply_stated_mtu(Endpoint& endpoint, std::int64_t stated) {
  if (!is_rdma_mtu(stated) || endpoint.rdma_device.empty())
    endpoint.expected_interface_mtu = static_cast<std::int32_t>(stated);
  if (endpoint.rdma_device.empty()) return;
  const auto room = static_cast<unsigned>(is_rdma_mtu(stated) ? stated : stated - 96);
  endpoint.expected_mtu = static_cast<std::int32_t>(std::clamp(std::bit_floor(room), 256U, 4096U));
}

/// Links are compared place by place, among the NICs that have as many.
void expect_shared_links(const std::vector<Endpoint*>& rail, const RailVotes& votes,
                         std::string Endpoint::*actual, std::string Endpoint::*expected) {
  std::map<std::pair<std::size_t, std::size_t>, std::map<double, int>> counts;
  for (const auto& [endpoint, weight] : votes) {
    const auto links = parse_shared_links(endpoint->*actual);
    for (std::size_t at = 0; at < links.size(); ++at)
      counts[{links.size(), at}][links[at].gbps] += weight;
  }
  for (Endpoint* endpoint : rail) {
    auto links = parse_shared_links(endpoint->*actual);
    for (std::size_t at = 0; at < links.size(); ++at)
      links[at].gbps = *commonest_of(counts[{links.size(), at}]);
    endpoint->*expected = shared_links_text(links);
  }
}

void expect_on_rail(const std::vector<Endpoint*>& rail, const RailVotes& votes,
                    const StatedLink& stated) {
  const auto gbps =
      commonest_on_rail<double>(votes, [](auto& each) { return each.ceiling_gbps(); });
  const auto pcie = commonest_on_rail<double>(votes, [](auto& each) { return each.pcie_gbps; });
  const auto mtu = commonest_on_rail<std::int32_t>(votes, rdma_mtu);
  const auto interface_mtu =
      commonest_on_rail<std::int32_t>(votes, [](auto& each) { return each.interface_mtu; });
  for (Endpoint* endpoint : rail) {
    endpoint->expected_gbps = stated.gbps || endpoint->is_virtual ? stated.gbps : gbps;
    if (!endpoint->is_virtual) endpoint->expected_pcie_gbps = pcie;
    if (!endpoint->rdma_device.empty()) endpoint->expected_mtu = mtu;
    if (!endpoint->interface.empty()) endpoint->expected_interface_mtu = interface_mtu;
    if (stated.mtu) apply_stated_mtu(*endpoint, *stated.mtu);
  }
  expect_shared_links(rail, votes, &Endpoint::pcie_above, &Endpoint::expected_pcie_above);
  expect_shared_links(rail, votes, &Endpoint::pcie_to_gpu, &Endpoint::expected_pcie_to_gpu);
}

bool is_one_host(const std::vector<Endpoint>& endpoints) {
  return std::all_of(endpoints.begin(), endpoints.end(),
                     [&](const Endpoint& each) { return each.host == endpoints[0].host; });
}

/// A set of hosts, each of which may stand for itself or for some of its devices.
class Parts {
 public:
  void add(const std::string& host, const std::string& device) { devices_[host].insert(device); }
  void add(const Parts& more) {
    for (const auto& [host, devices] : more.devices_)
      devices_[host].insert(devices.begin(), devices.end());
  }
  std::size_t size() const {
    std::size_t count = 0;
    for (const auto& [host, devices] : devices_) count += devices.size();
    return count;
  }

  /// Writes them as in "gpu[01-03]:mlx5_[0-7], gpu09:mlx5_2".
  std::string text() const {
    std::map<std::string, Strings> hosts_by_devices;
    for (const auto& [host, devices] : devices_)
      hosts_by_devices[fold_names({devices.begin(), devices.end()})].push_back(host);
    Strings pieces;
    for (const auto& [devices, hosts] : hosts_by_devices)
      pieces.push_back(fold_names(hosts) + (devices.empty() ? "" : ":" + devices));
    std::sort(pieces.begin(), pieces.end(), natural_less);
    return join(pieces);
  }

 private:
  std::map<std::string, std::set<std::string>> devices_;
};

Strings at_most(Strings notes, std::string_view table) {
  if (notes.size() <= most_notes) return notes;
  const auto more = notes.size() - most_notes;
  notes.resize(most_notes);
  notes.push_back(fmt::format("and {} more of these; see the file's `{}`", more, table));
  return notes;
}

/// For each fact's name and its usual value, the parts that have each other value.
using Differences = std::map<std::pair<std::string, std::string>, std::map<std::string, Parts>>;

std::string describe_difference(const std::string& name, const std::string& usual,
                                const std::map<std::string, Parts>& others) {
  Strings pieces;
  Parts rest;
  for (const auto& [value, parts] : others) {
    if (pieces.size() < most_values_named) {
      pieces.push_back(fmt::format("{} on {}", value, parts.text()));
    } else {
      rest.add(parts);
    }
  }
  if (rest.size() > 0) pieces.push_back("other values on " + rest.text());
  return fmt::format("{} differs: {}; elsewhere {}", name, join(pieces, "; "), usual);
}

}  // namespace

bool is_rdma_mtu(std::int64_t stated) {
  return std::has_single_bit(static_cast<unsigned>(stated)) && stated <= 4096;
}

std::optional<SlowLink> slow_link_above(const Endpoint& its) {
  const auto links = parse_shared_links(its.pcie_above);
  const auto expected = parse_shared_links(its.expected_pcie_above);
  for (std::size_t at = 0; at < std::min(links.size(), expected.size()); ++at) {
    if (falls_short(std::optional(links[at].gbps), std::optional(expected[at].gbps)))
      return SlowLink{links[at].address, links[at].gbps, expected[at].gbps};
  }
  return std::nullopt;
}

Strings shortfalls_of(const Endpoint& its) {
  Strings found;
  if (falls_short(its.ceiling_gbps(), its.expected_gbps))
    found.push_back(
        fmt::format("a link of {:.4g} Gb/s, not {:.4g}", *its.link_gbps, *its.expected_gbps));
  if (falls_short(its.pcie_gbps, its.expected_pcie_gbps))
    found.push_back(
        fmt::format("PCIe of {:.0f} Gb/s, not {:.0f}", *its.pcie_gbps, *its.expected_pcie_gbps));
  if (const auto link = slow_link_above(its))
    found.push_back(fmt::format("PCIe of {:.0f} Gb/s, not {:.0f}, above the switch at {}",
                                link->gbps, link->expected_gbps, link->address));
  if (falls_short(rdma_mtu(its), its.expected_mtu)) {
    found.push_back(fmt::format("an RDMA MTU of {}, not {}", *its.mtu, *its.expected_mtu));
  } else if (falls_short(its.interface_mtu, its.expected_interface_mtu)) {
    found.push_back(
        fmt::format("an MTU of {}, not {}", *its.interface_mtu, *its.expected_interface_mtu));
  }
  if (its.bond_members > 1) {
    found.push_back(fmt::format("a bond of {} links, of which a queue pair or stream uses one",
                                *its.bond_members));
  }
  return found;
}

bool has_small_mtu(const Endpoint& its) {
  return falls_short(rdma_mtu(its), its.expected_mtu) ||
         falls_short(its.interface_mtu, its.expected_interface_mtu);
}

Strings expect_links(std::vector<Endpoint>& endpoints, const StatedLink& stated,
                     const std::vector<Endpoint>& usual) {
  const bool one_host = is_one_host(endpoints);
  std::map<int, std::vector<Endpoint*>> rails;
  for (Endpoint& endpoint : endpoints) rails[one_host ? 0 : endpoint.rail].push_back(&endpoint);
  for (const auto& [number, rail] : rails) {
    RailVotes votes;
    votes.reserve(rail.size() + usual.size());
    for (const Endpoint* endpoint : rail) votes.emplace_back(endpoint, 1);
    for (const Endpoint& each : usual) {
      if (one_host || each.rail == number)
        votes.emplace_back(&each, static_cast<int>(rail.size()) + 1);
    }
    expect_on_rail(rail, votes, stated);
  }

  std::map<std::string, Parts> shortfalls;
  for (const Endpoint& endpoint : endpoints) {
    for (const auto& text : shortfalls_of(endpoint))
      shortfalls[text].add(endpoint.host, endpoint.device);
  }
  Strings notes;
  for (const auto& [text, parts] : shortfalls)
    notes.push_back(parts.text() + (parts.size() > 1 ? " have " : " has ") + text);
  return at_most(notes, "endpoints");
}

Strings find_differences(const std::vector<EnvironmentRecord>& facts,
                         const std::vector<Endpoint>& endpoints) {
  std::map<std::pair<std::string, std::string>, int> rails;
  for (const Endpoint& endpoint : endpoints)
    rails.emplace(std::pair(endpoint.host, endpoint.device), endpoint.rail);
  std::map<std::pair<std::string, int>, std::map<std::string, Parts>> peers;
  for (const auto& fact : facts) {
    if (!fact.compared || fact.value.empty()) continue;
    const int rail = fact.device.empty() ? -1 : rails.at({fact.host, fact.device});
    peers[{fact.name, rail}][fact.value].add(fact.host, fact.device);
  }
  Differences differences;
  for (const auto& [key, by_value] : peers) {
    const auto usual = std::max_element(by_value.begin(), by_value.end(), [](auto& a, auto& b) {
      return a.second.size() < b.second.size();
    });
    for (const auto& [value, parts] : by_value) {
      if (value != usual->first) differences[{key.first, usual->first}][value].add(parts);
    }
  }
  Strings notes;
  for (const auto& [key, others] : differences)
    notes.push_back(describe_difference(key.first, key.second, others));
  return at_most(notes, "environment");
}

}  // namespace fabricmark
