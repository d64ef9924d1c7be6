#include "run/support.hpp"

#include "cluster/collectives.hpp"
#include "transport/transports.hpp"

namespace fabricmark {

namespace {

struct Refusal {
  ExitStatus status{};
  std::string reason;

  static auto members(auto& self) { return std::tie(self.status, self.reason); }
};

void check_cores(CorePlan& cores, const Case& each) {
  try {
    cores.check(each);
  } catch (const InputError& error) {
    throw Unsupported(error.status(), error.what());
  }
}

}  // namespace

void skip_unsupported(Messenger& messenger, const ChosenNic& nic, CorePlan& cores,
                      std::vector<Case>& cases) {
  std::map<std::size_t, std::int64_t> left_in_test;
  for (const Case& each : cases) left_in_test[each.test_number] += each.skipped() ? 0 : 1;

  std::vector<Refusal> refusals(cases.size());
  agree(messenger, [&] {
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const Case& each = cases[index];
      if (each.skipped()) continue;
      try {
        for (const Workload& workload : each.workloads) check_workload(each.window, workload, nic);
        check_cores(cores, each);
      } catch (const Unsupported& error) {
        if (left_in_test[each.test_number] == 1) throw;
        refusals[index] = {error.status(), messenger.name(messenger.rank()) + ": " + error.what()};
      }
      messenger.tend();
    }
  });
  refusals = all_reduce(messenger, refusals, [](auto& all, const auto& more) {
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (all[index].reason.empty()) all[index] = more[index];
    }
  });

  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto& [status, reason] = refusals[index];
    if (reason.empty()) continue;
    if (--left_in_test[cases[index].test_number] == 0) throw AgreedError(status, reason);
    cases[index].skip_reason = reason;
    cases[index].unsupported = true;
  }
}

}  // namespace fabricmark
