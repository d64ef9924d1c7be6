#include "output/placement_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/ranges.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_placement_lines = 32;

struct Group {
  Strings traits;
  std::vector<int> ranks{};
  Strings hosts{};
};

std::string text_of(std::optional<std::int32_t> number) {
  return number ? std::to_string(*number) : "";
}

Strings traits_of(const Endpoint& endpoint, bool single_host) {
  const auto node = endpoint.numa_node ? std::to_string(*endpoint.numa_node) : "any";
  return {endpoint.device,
          single_host ? "" : std::to_string(endpoint.rail),
          describe_link(endpoint),
          text_of(endpoint.mtu),
          describe_gid(endpoint),
          endpoint.pkey && endpoint.lid ? fmt::format("{:#06x}", *endpoint.pkey) : "",
          abridge(fold_strided(expand_numbers(endpoint.cores)), 24),
          fmt::format("{} ({})", node, endpoint.placement),
          endpoint.gpu.empty() ? "" : fmt::format("{} ({})", endpoint.gpu, endpoint.gpu_pairing)};
}

}  // namespace

std::string describe_link(const Endpoint& endpoint) {
  return (endpoint.link_gbps ? fmt::format("{:.4g}G ", *endpoint.link_gbps) : "") +
         endpoint.link_layer + (endpoint.is_virtual ? ", virtual" : "");
}

std::string describe_gid(const Endpoint& endpoint) {
  if (!endpoint.gid_index) return "";
  return std::to_string(*endpoint.gid_index) + (endpoint.lid ? "" : " (" + endpoint.gid_kind + ")");
}

std::string placement_table(const std::vector<Endpoint>& endpoints) {
  const bool single_host =
      std::all_of(endpoints.begin(), endpoints.end(),
                  [&](const Endpoint& each) { return each.host == endpoints[0].host; });
  std::vector<Group> groups;
  std::map<Strings, std::size_t> positions;
  for (const Endpoint& endpoint : endpoints) {
    const auto [entry, is_new] = positions.emplace(traits_of(endpoint, single_host), groups.size());
    if (is_new) groups.push_back({entry->first});
    groups[entry->second].ranks.push_back(endpoint.rank);
    groups[entry->second].hosts.push_back(endpoint.host);
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](auto& a, auto& b) { return a.ranks.size() > b.ranks.size(); });

  std::vector<Strings> rows{{"ranks", "hosts", "device", "rail", "link", "MTU", "GID", "P_Key",
                             "cores", "NUMA node", "GPU"}};
  for (std::size_t index = 0; index < std::min(groups.size(), most_placement_lines); ++index) {
    const Group& group = groups[index];
    Strings& row = rows.emplace_back(
        Strings{abridge(fold_strided(group.ranks), 24), abridge(fold_names(group.hosts))});
    row.insert(row.end(), group.traits.begin(), group.traits.end());
  }
  auto table = format_table(rows, "  ");
  if (groups.size() > most_placement_lines) {
    table +=
        fmt::format("  and {} more kinds of placement; `fabricmark show --json` lists every rank\n",
                    groups.size() - most_placement_lines);
  }
  return table;
}

}  // namespace fabricmark
