#include "run/search.hpp"

#include "base/rate.hpp"
#include "cluster/collectives.hpp"
#include "traffic/tuning.hpp"
#include "verdict/rate_search.hpp"

namespace fabricmark {

Case search_for_rate(RankSession& session, const Case& current, std::int32_t case_id,
                     std::int32_t& windows_run) {
  Case paced = current;
  const auto searching = std::ranges::find_if(paced.workloads, [](const Workload& each) {
    return !each.settings.load.search_loss.empty();
  });
  if (searching == paced.workloads.end() || current.skipped()) return paced;

  WorkloadSettings& settings = searching->settings;
  SearchStep step;
  if (const auto bound = settings.load.rate) {
    const auto size = static_cast<double>(typical_size(settings));
    step.gbps = bound->operations_per_second(size) * size * 8 / 1e9;
  }
  while (true) {
    // A resumed search has trials from the start.
    if (session.recorder != nullptr && !session.recorder->trials(case_id).empty())
      step = next_step(session.recorder->trials(case_id));
    step = broadcast(session.messenger, step);
    if (step.gbps) settings.load.rate = Rate{*step.gbps * 1e9, true};
    if (step.is_result) return paced;
    if (session.recorder != nullptr) session.recorder->offer(step.gbps);
    run_window(session, paced, {.window = windows_run++, .case_id = case_id, .trial = true});
  }
}

}  // namespace fabricmark
