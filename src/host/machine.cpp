#include "host/machine.hpp"

#include <netdb.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "base/owned.hpp"
#include "host/nic.hpp"

namespace fabricmark {
namespace {

std::optional<std::int64_t> soft_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return static_cast<std::int64_t>(limit.rlim_cur);
}

std::string interface_of_host_name() {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  addrinfo* first = nullptr;
  if (getaddrinfo(system_host_name().c_str(), nullptr, &hints, &first) != 0) return "";
  const Owned<addrinfo, freeaddrinfo> owner(first);
  const auto interfaces = list_interfaces(Sysfs());
  for (const auto* entry = first; entry != nullptr; entry = entry->ai_next) {
    for (const auto& interface : interfaces) {
      if (!interface.loopback && interface.address == address_of(entry->ai_addr))
        return interface.name;
    }
  }
  return "";
}

std::string interface_of_default_route() {
  for (const auto& line : split_lines(Sysfs("/proc").contents("net/route"))) {
    const Strings words = split_words(line);
    if (words.size() > 1 && words[1] == "00000000") return words[0];
  }
  return "";
}

}  // namespace

std::string host_name() {
  for (const char* variable : {"FABRICMARK_HOST_NAME", "SLURMD_NODENAME"}) {
    if (auto name = environment(variable); !name.empty()) return name;
  }
  return system_host_name();
}

std::string system_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string kernel_identity() {
  return first_line("/proc/sys/kernel/random/boot_id").value_or(host_name());
}

std::string clock_identity() {
  const auto boot = first_line("/proc/sys/kernel/random/boot_id");
  if (!boot) return "";
  return *boot + first_line("/proc/self/timens_offsets").value_or("");
}

void raise_limits() {
  for (const int resource : {RLIMIT_MEMLOCK, RLIMIT_NOFILE}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

std::optional<std::int64_t> locked_memory_limit() { return soft_limit(RLIMIT_MEMLOCK); }
std::optional<std::int64_t> open_file_limit() { return soft_limit(RLIMIT_NOFILE); }

std::string management_interface() {
  auto name = interface_of_host_name();
  return name.empty() ? interface_of_default_route() : name;
}

}  // namespace fabricmark
