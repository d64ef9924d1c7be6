#include "placement/name_exchange.hpp"

#include <fmt/core.h>

#include <map>

#include "base/error.hpp"
#include "cluster/collectives.hpp"
#include "host/known_names.hpp"
#include "host/machine.hpp"
#include "model/run_settings.hpp"

namespace fabricmark {
namespace {

struct Introduction {
  Strings names;
  std::string kernel;

  static auto members(auto& self) { return std::tie(self.names, self.kernel); }
};

}  // namespace

HostNames exchange_host_names(Messenger& messenger, const RunSettings& run,
                              const std::vector<Strings>& told) {
  const auto ranks =
      gather(messenger, std::vector{Introduction{names_of_this_host(), kernel_identity()}});
  std::vector<Strings> hosts = told;
  agree_with_root(messenger, [&] {
    std::map<std::string, std::size_t> first_ranks;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const auto [first, is_new] = first_ranks.emplace(ranks[rank].names.at(0), rank);
      if (is_new) hosts.push_back(ranks[rank].names);
      if (ranks[first->second].kernel == ranks[rank].kernel) continue;
      throw InputError(fmt::format(
          "ranks {} and {} run on two hosts that both call themselves {}; give each host a name of "
          "its own",
          first->second, rank, first->first));
    }
  });
  HostNames names(broadcast(messenger, hosts));
  for (const auto& [part, cause] : run.absent) {
    if (part.find(':') == std::string::npos) names.add(part);
  }
  return names;
}

}  // namespace fabricmark
