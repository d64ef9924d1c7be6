#include "placement/support.hpp"

#include <set>

#include "cluster/collectives.hpp"
#include "model/scenario.hpp"
#include "placement/gpu_placement.hpp"
#include "transport/transport_info.hpp"
#include "transport/transports.hpp"

namespace fabricmark {
namespace {

struct Refusal {
  ExitStatus status{};
  std::string reason;
  Rank ranks{};

  static auto members(auto& self) { return std::tie(self.status, self.reason, self.ranks); }
};

/// `optional` excuses what a machine lacks, and no mistake in the scenario.
bool is_excused(const Case& each, ExitStatus status) {
  return each.window.optional && status == ExitStatus::could_not_run;
}

/// It is empty unless all ranks share one host, so that all flows run between its ports.
std::set<std::string> ports_of_only_host(const EndpointTable& table) {
  std::set<std::string> devices;
  for (Rank rank = 0; rank < table.size(); ++rank) {
    if (table.info(rank).host != table.info(0).host) return {};
    devices.insert(table.info(rank).device);
  }
  return devices;
}

void check_cores(CorePlan& cores, const Case& each) {
  try {
    cores.check(each);
  } catch (const InputError& error) {
    throw Unsupported(error.status(), error.what());
  }
}

}  // namespace

std::vector<UnableRank> skip_unsupported(Messenger& messenger, const Placement& placement,
                                         CorePlan& cores, Scenario& scenario) {
  auto unable_ranks = find_unable(messenger, placement, scenario);
  auto& cases = scenario.cases;
  std::map<std::size_t, std::int64_t> left_in_test;
  for (const Case& each : cases) left_in_test[each.test_number] += each.skipped() ? 0 : 1;

  const auto ports = ports_of_only_host(*placement.table);
  std::vector<Refusal> refusals(cases.size());
  agree(messenger, [&] {
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const Case& each = cases[index];
      if (each.skipped() || std::ranges::count(each.unable, messenger.rank()) > 0) continue;
      try {
        for (const Workload& workload : each.workloads) {
          check_own_gpu(placement, messenger.rank(), workload);
          check_gpu_groups(*placement.table, workload);
          check_workload(each.window, workload, placement.nic);
          for (const std::string& other : ports)
            check_ports_of_one_host(workload.settings, placement.nic, other);
        }
        check_communicators(placement, messenger.rank(), each);
        check_cores(cores, each);
      } catch (const Error& error) {
        const bool sweep_goes_on = dynamic_cast<const Unsupported*>(&error) != nullptr &&
                                   left_in_test[each.test_number] > 1;
        if (!sweep_goes_on && !is_excused(each, error.status())) throw;
        refusals[index] = {error.status(), messenger.name(messenger.rank()) + ": " + error.what(),
                           1};
      }
      messenger.poll();
    }
  });
  refusals = all_reduce(messenger, refusals, [](auto& all, const auto& more) {
    for (std::size_t index = 0; index < all.size(); ++index) {
      const Rank ranks = all[index].ranks + more[index].ranks;
      if (all[index].reason.empty()) all[index] = more[index];
      all[index].ranks = ranks;
    }
  });

  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto& [status, reason, ranks] = refusals[index];
    if (reason.empty()) continue;
    Case& each = cases[index];
    const bool is_waived = needs_gpu(each) && scenario.run.gpu_count == 0;
    each.skip_reason = reason;
    const bool excused = is_excused(each, status);
    if (!excused && --left_in_test[each.test_number] == 0) throw AgreedError(status, reason);
    // What only some ranks lack is a fault, and so are GPUs that are there and do not work.
    const bool is_a_fault = ranks + std::ssize(each.unable) < messenger.size() ||
                            std::ranges::count(unable_ranks, index, &UnableRank::case_id) > 0;
    each.unsupported = !excused || (is_a_fault && !is_waived);
  }
  return unable_ranks;
}

}  // namespace fabricmark
