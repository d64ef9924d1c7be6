#include "host/known_names.hpp"

#include <netdb.h>

#include <algorithm>
#include <array>

#include "base/ip_address.hpp"
#include "base/owned.hpp"
#include "host/machine.hpp"
#include "host/own_addresses.hpp"

namespace fabricmark {
namespace {

constexpr Nanos most_lookup_time = 10 * second;

void add_new_name(Strings& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0 && !name.starts_with("localhost")) names.push_back(name);
}

}  // namespace

Strings names_of_this_host() {
  Strings names{host_name()};
  add_new_name(names, system_host_name());
  Strings addresses;
  for (const OwnAddress& own : list_own_addresses()) {
    if (own.interface != "lo") add_new_name(names, addresses.emplace_back(own.network.base.text()));
  }
  for (const auto& line : split_lines(Sysfs("/etc").contents("hosts"))) {
    const Strings words = split_words(line.substr(0, line.find('#')));
    const auto address = words.empty() ? std::nullopt : parse_address(words[0]);
    if (!address || std::ranges::count(addresses, address->text()) == 0) continue;
    for (std::size_t at = 1; at < words.size(); ++at) add_new_name(names, words[at]);
  }
  return names;
}

Strings Resolver::other_names(const std::string& host) {
  if (spent_ > most_lookup_time) return {};
  const ScopeExit count([this, began = monotonic_now()] { spent_ += monotonic_now() - began; });
  addrinfo hints{};
  hints.ai_flags = AI_CANONNAME;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) return {};
  const Owned<addrinfo, freeaddrinfo> owner(first);
  Strings names;
  if (parse_address(host)) {
    std::array<char, NI_MAXHOST> name{};
    if (getnameinfo(first->ai_addr, first->ai_addrlen, name.data(), name.size(), nullptr, 0,
                    NI_NAMEREQD) == 0)
      add_new_name(names, name.data());
    return names;
  }
  if (first->ai_canonname != nullptr) add_new_name(names, first->ai_canonname);
  for (const auto* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = address_of(entry->ai_addr)) add_new_name(names, address->text());
  }
  return names;
}

}  // namespace fabricmark
