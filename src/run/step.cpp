#include "run/step.hpp"

#include "model/case.hpp"
#include "model/queue_pairs.hpp"
#include "verdict/blame_parameters.hpp"

namespace fabricmark {
namespace {

/// Below every MTU, and room for UDP's stamp.
constexpr std::int64_t tiny_size = 16;
constexpr std::int64_t paced_size = 16 * kibibyte;

/// One at a time, since TCP would join them into a full packet. The data goes the same way.
void make_tiny(Case& retest) {
  const WorkloadSettings& asked = retest.workloads[0].settings;
  WorkloadSettings tiny = asked;
  tiny.mix.clear();
  tiny.op = asked.mix.empty() && asked.op == Operation::read ? Operation::read : Operation::send;
  tiny.size = tiny_size;
  tiny.measure = Measure::latency;
  tiny.depth = tiny.qps = 1;
  tiny.batch = tiny.verbs.signal_interval = tiny.buffers.working_set = tiny.verbs.inline_size =
      std::nullopt;
  tiny.validate = tiny.load.lockstep = tiny.socket.zero_copy = false;
  tiny.load.rate = tiny.load.total_rate = std::nullopt;
  tiny.load.burst_on = tiny.load.burst_off = tiny.load.start_delay = 0;
  retest.workloads[0].settings = tiny;
  retest.window.iterations = 8;
  retest.window.warmup = retest.window.cooldown = 0;
}

/// Small messages, since a large one leaves at the link's rate however it is paced.
void make_paced(WorkloadSettings& settings, double gbps) {
  settings.load.rate = Rate{gbps * 1e9, true};
  settings.load.total_rate = std::nullopt;
  settings.size = std::min(settings.size, paced_size);
  settings.socket.zero_copy = false;
}

void make_retest(Case& retest, const RetestShape& shape, std::int64_t flows) {
  retest = as_retested(std::move(retest));
  retest.window.soak = 0;
  retest.window.duration = shape.duration;
  retest.window.warmup = shape.warmup;
  if (flows == 0) return;
  WorkloadSettings& settings = retest.workloads[0].settings;
  // A retest has one path key, and so have the queue pairs that a flow gets by default.
  if (settings.qps > 1) settings.qps.reset();
  retest.window.flow_paths = flows * most_default_qps;
  if (shape.traffic == RetestTraffic::tiny) make_tiny(retest);
  if (shape.traffic == RetestTraffic::paced) make_paced(settings, shape.gbps);
}

void set_load(const SearchLoad& search, LoadSettings& load) {
  if (search.gbps) load.rate = Rate{*search.gbps * 1e9, true};
  if (search.burst_on == 0) return;
  load.burst_on = search.burst_on;
  load.burst_off = search.burst_off;
}

}  // namespace

Case case_in(const Step& step, Case planned) {
  planned.unable = step.unable;
  if (const auto searching = searching_workload(planned))
    set_load(step.search, planned.workloads[*searching].settings.load);
  if (step.key.retest) make_retest(planned, step.retest, std::ssize(step.flows.exact));
  return planned;
}

std::optional<std::size_t> searching_workload(const Case& asked) {
  for (std::size_t index = 0; index < asked.workloads.size(); ++index) {
    if (asked.workloads[index].settings.load.search_loss) return index;
  }
  return std::nullopt;
}

}  // namespace fabricmark
