#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/printable.hpp"
#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "cluster/launcher_environment.hpp"
#include "host/known_names.hpp"
#include "host/machine.hpp"
#include "host/own_addresses.hpp"
#include "launch/host_choice.hpp"
#include "peers/peer.hpp"
#include "transport/transports.hpp"

namespace fabricmark {
namespace {

std::vector<IpAddress> look_up_name(const std::string& name) {
  std::vector<IpAddress> addresses;
  for (const auto& other : Resolver().other_names(name)) {
    if (const auto address = parse_address(other)) addresses.push_back(*address);
  }
  return addresses;
}

Client this_client() {
  Client client{.host = host_name(), .resolve = look_up_name};
  const auto assigned = list_own_addresses();
  for (const auto& [interface, network] : assigned) client.addresses.push_back(network.base);
  for (const auto& port : survey_nics().ports) {
    Client::Port own{port.device, port.number, port.pkeys, {}, port.link_layer == LinkLayer::roce};
    for (const auto& [interface, network] : assigned) {
      if (std::ranges::count(port.interfaces, interface) > 0) own.addresses.push_back(network.base);
    }
    for (const GidEntry& entry : port.gids) {
      if (own.is_roce) own.addresses.push_back(entry.gid);
    }
    std::ranges::copy(own.addresses, std::back_inserter(client.addresses));
    client.ports.push_back(std::move(own));
  }
  return client;
}

}  // namespace

std::optional<Strings> native_command_line(const Strings& words) {
  const auto peer = std::ranges::find(peers(), words.size() > 1 ? words[1] : "", &Peer::command);
  if (peer == peers().end()) return words;
  if (std::ranges::count(words, "-h") + std::ranges::count(words, "--help") > 0)
    return Strings{words[0], words[1], "--help"};
  auto [native, notes, dry_run] = translate(*peer, {words.begin() + 2, words.end()}, this_client());
  native.insert(native.begin(), words[0]);
  // A line that passes a dry run must not fail for its hosts later.
  if (const auto hosts = std::ranges::find(native, "--hosts"); dry_run && native.end() - hosts > 1)
    require_names_for_launcher(split(hosts[1], ','));
  if (read_launch().rank == 0) {
    for (const auto& note : notes) print_line(stderr, "fabricmark: note: {}", masked_text(note));
    // The results may be JSON, so they have standard output to themselves.
    fmt::print(dry_run ? stdout : stderr, "{}{}\n",
               dry_run ? "" : "fabricmark: this stands for: ", printable(masked_command(native)));
  }
  return dry_run ? std::nullopt : std::optional(native);
}

}  // namespace fabricmark
