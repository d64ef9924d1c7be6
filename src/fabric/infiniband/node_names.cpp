#include "fabric/infiniband/node_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace fabricmark {
namespace {

/// Reads MF0;NAME:MODEL/U1, which is MF0;NAME:MODEL/L07/U2 for a chip of a director.
std::string managed_switch_name(std::string_view description) {
  const auto rest = description.substr(description.find(';') + 1);
  const auto colon = std::min(rest.find(':'), rest.size());
  const auto chip = rest.substr(std::min(rest.find('/', colon), rest.size()));
  const std::string name(trim(rest.substr(0, colon)));
  return name.empty() || chip == "/U1" ? name : name + std::string(chip);
}

/// It is empty if the description is the factory's, and so names only a model.
std::string described_switch_name(const std::string& description) {
  if (description.starts_with("MF0;")) return managed_switch_name(description);
  if (description.ends_with("Mellanox Technologies") || description.ends_with("ports switch"))
    return "";
  Strings words = split_words(description);
  // These read "Voltaire 4036 # NAME", and "QLogic 12800 GUID=0x... SLOT".
  if (words.size() > 3 && words[0] == "Voltaire" && words[2] == "#")
    words.erase(words.begin(), words.begin() + 3);
  std::erase_if(words, [](const std::string& word) { return word.starts_with("GUID=0x"); });
  return join(words, " ");
}

/// This is how ibnetdiscover calls a switch, and so the topologies that are made from its output.
std::string switch_name_by_guid(std::uint64_t guid) { return fmt::format("S-{:016x}", guid); }

bool is_plain_name(std::string_view word) {
  return std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
}

/// The host had no name of its own yet when it described its adapter.
bool is_default_host_name(const std::string& host) {
  static const std::set<std::string> defaults{"localhost", "ubuntu", "debian", "linux", "unknown"};
  return defaults.contains(lower_case(host.substr(0, host.find('.'))));
}

/// Drivers describe an adapter as "HOST DEVICE", and a node-name map may give only the host. The
/// factory's descriptions have more words, of which the second has no number or is no device.
std::pair<std::string, std::string> described_host_and_device(const std::string& description) {
  const Strings words = split_words(description);
  if (words.empty() || !is_plain_name(words[0])) return {};
  const std::string host = is_default_host_name(words[0]) ? "" : words[0];
  if (words.size() == 1) return {host, ""};
  const std::string& device = words[1];
  const bool is_device = is_plain_name(device) &&
                         device.find_first_of(decimal_digits) != std::string::npos &&
                         (device.starts_with("HCA-") || words.size() == 2);
  return is_device ? std::pair(host, device) : std::pair<std::string, std::string>();
}

}  // namespace

std::map<std::uint64_t, std::string> name_switches(
    const std::map<std::uint64_t, SubnetSwitch>& switches) {
  std::map<std::uint64_t, std::string> names;
  std::set<std::string> by_guid;
  for (const auto& [guid, each] : switches) {
    names[guid] = described_switch_name(each.description);
    by_guid.insert(lower_case(switch_name_by_guid(guid)));
  }
  const auto rename_alike = [&](const auto& rename) {
    std::map<std::string, int> uses;
    for (const auto& [guid, name] : names) ++uses[lower_case(name)];
    for (auto& [guid, name] : names) {
      if (!name.empty() && uses[lower_case(name)] > 1) name = rename(guid, name);
    }
  };
  rename_alike([](std::uint64_t guid, const std::string& name) {
    return fmt::format("{}-{:06x}", name, guid & 0xffffffU);
  });
  rename_alike([](std::uint64_t, const std::string&) { return std::string(); });
  for (auto& [guid, name] : names) {
    if (name.empty() || by_guid.contains(lower_case(name))) name = switch_name_by_guid(guid);
  }
  return names;
}

void name_adapters(std::vector<NicPortRecord>& nics) {
  std::set<std::pair<std::string, std::string>> seen;
  std::set<std::string> shared_hosts;
  for (NicPortRecord& nic : nics) {
    std::tie(nic.host, nic.device) = described_host_and_device(nic.description);
    if (nic.device.empty()) continue;
    if (nic.port > 1) nic.device += fmt::format(":{}", *nic.port);
    if (!seen.emplace(nic.host, nic.device).second) shared_hosts.insert(nic.host);
  }
  // Hosts that boot one image may all have described their adapters under the image's name.
  for (NicPortRecord& nic : nics) {
    if (shared_hosts.contains(nic.host)) nic.host.clear();
  }
}

bool is_aggregation_node(std::string_view description) {
  return description.find("Aggregation Node") != std::string_view::npos;
}

}  // namespace fabricmark
