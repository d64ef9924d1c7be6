#include "scenario/host_list.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/ip_address.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

bool is_address(const std::string& name) {
  return name.find('.') != std::string::npos &&
         name.find_first_not_of("0123456789.") == std::string::npos;
}

std::string without_domain(const std::string& host) {
  return is_address(host) ? host : host.substr(0, host.find('.'));
}

}  // namespace

void check_host_name(const std::string& name) {
  // To ssh, 192.0.2.010 is 192.0.2.8, and 10.1 is 10.0.0.1.
  in_addr lenient{};
  const bool is_numeric = name.find('.') != std::string::npos &&
                          (is_address(name) || inet_aton(name.c_str(), &lenient) != 0);
  if (is_numeric && !parse_address(name)) {
    throw InputError(fmt::format(
        "\"{}\" is not an IP address; write four numbers up to 255, without leading zeros", name));
  }
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  if (!name.empty() && std::isalnum(static_cast<unsigned char>(name[0])) != 0 &&
      std::ranges::all_of(name, is_allowed) && !whole_number(name)) {
    return;
  }
  throw InputError(fmt::format(
      "\"{}\" is not a host name; write letters, digits, dots and dashes, like gpu[01-16]", name));
}

std::string fold_in_order(const Strings& names) {
  auto folded = fold_names(names);
  return names.empty() || expand_names(folded) == names ? folded : join(names, ",");
}

HostSet::HostSet(const Strings& hosts) {
  for (const auto& host : hosts) {
    whole_.insert(lower_case(host));
    shortened_.insert(without_domain(lower_case(host)));
  }
}

bool HostSet::contains(const std::string& host) const {
  const auto name = lower_case(host);
  return whole_.contains(name) || shortened_.contains(name) ||
         whole_.contains(without_domain(name));
}

Strings HostSet::among(const Strings& hosts) const {
  auto found = hosts;
  std::erase_if(found, [this](const std::string& host) { return !contains(host); });
  return found;
}

Strings HostSet::missing_of(const Strings& hosts) const {
  auto missing = hosts;
  std::erase_if(missing, [this](const std::string& host) { return contains(host); });
  return missing;
}

}  // namespace fabricmark
