#include "host/ethtool.hpp"

#include <fmt/core.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "base/owned.hpp"
#include "model/fact_values.hpp"

namespace fabricmark {
namespace {

/// The kernel writes as many entries as the driver has by then, whatever room it was given.
constexpr std::size_t spare_entries = 4096;

/// A command, followed by room for its answer.
template <class Head>
class Command {
 public:
  explicit Command(std::size_t answer_bytes) : words_((sizeof(Head) + answer_bytes) / 8 + 1) {}
  Head* operator->() { return get(); }
  Head* get() { return reinterpret_cast<Head*>(words_.data()); }

 private:
  std::vector<std::uint64_t> words_;
};

std::string text_in(const char* field, std::size_t size) {
  return std::string(trim({field, strnlen(field, size)}));
}

const char* fec_name(std::uint32_t mode) {
  if ((mode & ETHTOOL_FEC_RS) != 0) return "RS";
  if ((mode & ETHTOOL_FEC_BASER) != 0) return "BaseR";
  if ((mode & ETHTOOL_FEC_LLRS) != 0) return "LLRS";
  return (mode & ETHTOOL_FEC_OFF) != 0 ? "off" : "";
}

bool ask_driver(const std::string& interface, void* command) {
  const Descriptor any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = static_cast<char*>(command);
  return ioctl(any_socket.get(), SIOCETHTOOL, &request) == 0;
}

}  // namespace

std::vector<std::pair<std::string, std::uint64_t>> ethtool_statistics(
    const std::string& interface) {
  ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO};
  if (!ask_driver(interface, &info) || info.n_stats == 0) return {};
  const std::uint32_t count = info.n_stats;
  Command<ethtool_gstrings> names((count + spare_entries) * ETH_GSTRING_LEN);
  names->cmd = ETHTOOL_GSTRINGS;
  names->string_set = ETH_SS_STATS;
  names->len = count;
  Command<ethtool_stats> values((count + spare_entries) * sizeof(std::uint64_t));
  values->cmd = ETHTOOL_GSTATS;
  values->n_stats = count;
  if (!ask_driver(interface, names.get()) || !ask_driver(interface, values.get()) ||
      names->len != count || values->n_stats != count)
    return {};
  std::vector<std::pair<std::string, std::uint64_t>> all;
  all.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    const auto* name = reinterpret_cast<const char*>(names->data) + index * ETH_GSTRING_LEN;
    all.emplace_back(text_in(name, ETH_GSTRING_LEN), values->data[index]);
  }
  return all;
}

StringMap ethtool_settings(const std::string& interface) {
  StringMap found;
  if (ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO}; ask_driver(interface, &info)) {
    found["driver"] = text_in(info.driver, sizeof info.driver);
    found["driver_version"] = text_in(info.version, sizeof info.version);
    found["firmware"] = text_in(info.fw_version, sizeof info.fw_version);
  }
  if (ethtool_pauseparam pause{.cmd = ETHTOOL_GPAUSEPARAM}; ask_driver(interface, &pause))
    found["pause"] = pause_fact(pause.rx_pause != 0, pause.tx_pause != 0);
  if (ethtool_ringparam rings{.cmd = ETHTOOL_GRINGPARAM}; ask_driver(interface, &rings))
    found["rings"] = fmt::format("rx {}, tx {}", rings.rx_pending, rings.tx_pending);
  if (ethtool_fecparam fec{.cmd = ETHTOOL_GFECPARAM}; ask_driver(interface, &fec))
    found["fec"] = fec_name(fec.active_fec);
  return found;
}

}  // namespace fabricmark
