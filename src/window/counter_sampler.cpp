#include "window/counter_sampler.hpp"

#include "base/ranges.hpp"
#include "host/counter_meanings.hpp"
#include "transport/transport_info.hpp"
#include "transport/verbs/driver_calls.hpp"
#include "window/window_results.hpp"

namespace fabricmark {
namespace {

/// Some drivers fetch their counters from the NIC only every second or two.
constexpr int most_rereads = 5;
constexpr Nanos reread_pause = 500 * millisecond;

void wait_until(Messenger& messenger, Nanos instant) {
  for (Nanos now = monotonic_now(); now < instant; now = monotonic_now()) {
    messenger.poll();
    sleep_for(std::min(instant - now, 10 * millisecond));
  }
}

/// Reading a port's counters is another call to its driver.
CounterSelection safe_selection(const Placement& placement) {
  const auto& port = placement.nic.port;
  return port && !driver_hang(port->device).empty() ? CounterSelection{}
                                                    : placement.counter_selection;
}

struct Readers {
  CounterSource source{};
  std::string name;
  Ranks ranks;

  static auto members(auto& self) { return std::tie(self.source, self.name, self.ranks); }
};

void merge_readers(std::vector<Readers>& all, std::vector<Readers>&& more) {
  std::map<std::pair<CounterSource, std::string>, Ranks> merged;
  for (const auto* list : {&all, &more}) {
    for (const Readers& each : *list)
      std::ranges::copy(each.ranks, std::back_inserter(merged[{each.source, each.name}]));
  }
  all.clear();
  for (auto& [key, ranks] : merged) all.push_back({key.first, key.second, std::move(ranks)});
}

}  // namespace

CounterSampler::CounterSampler(RankSession& session, const Case& current, WindowKey key,
                               const PlacementRecord& placement)
    : session_(session),
      settings_(current.window),
      key_(key),
      placement_(placement),
      selection_(settings_.counters ? safe_selection(session.placement) : CounterSelection{}) {
  placement_.window = key.window;
  if (needs_gpu(current)) gpu_.emplace(session.placement.table->info(session.messenger.rank()).gpu);
}

void CounterSampler::begin_traffic() {
  history_ = CounterHistory(read_counters(sysfs_, session_.placement.nic, selection_),
                            session_.link_downs);
  last_reading_ = monotonic_now();
}

void CounterSampler::take_reading() {
  auto moved = history_.advance(read_counters(sysfs_, session_.placement.nic, selection_));
  const Nanos now = monotonic_now();
  for (CounterSample& sample : moved) {
    sample.window = key_.window;
    sample.rank = session_.messenger.rank();
    sample.start_seconds = to_seconds(last_reading_ - opens_);
    sample.seconds = to_seconds(now - last_reading_);
    if (settings_.counter_interval > 0) samples_.push_back(std::move(sample));
  }
  last_reading_ = now;
}

void CounterSampler::watch(const Timeline& timeline) {
  const Nanos now = monotonic_now();
  opens_ = timeline.opens;
  if (gpu_) gpu_->watch(timeline);
  if (session_.placement.first_on_host) {
    if (now >= opens_ && !std::exchange(opened_, true)) cpu_at_opening_ = read_cpu_time(proc_);
    if (!settings_.is_open_ended() && now >= timeline.closes() && !std::exchange(closed_, true))
      cpu_at_closing_ = read_cpu_time(proc_);
  }
  if (settings_.counter_interval > 0 && now - last_reading_ >= settings_.counter_interval)
    take_reading();
}

void CounterSampler::take_last_reading() {
  if (!settings_.counters || std::exchange(has_last_reading_, true)) return;
  wait_until(session_.messenger,
             traffic_ended_ + counter_cache_time(sysfs_, session_.placement.nic));
  take_reading();
}

void CounterSampler::end_traffic(bool goes_on) {
  traffic_ended_ = monotonic_now();
  if (opened_ && !std::exchange(closed_, true)) cpu_at_closing_ = read_cpu_time(proc_);
  if (goes_on) take_last_reading();
}

void CounterSampler::record_samples() { record(session_, std::exchange(samples_, {})); }

/// The result is whole only on rank 0.
std::vector<PortTraffic> CounterSampler::compare_bytes() {
  CountedBytes counted;
  for (const bool verbs : {false, true}) {
    counted[verbs ? 1 : 0] = {history_.bytes(session_.placement.nic, verbs, Direction::tx),
                              history_.bytes(session_.placement.nic, verbs, Direction::rx)};
  }
  const auto all = gather(session_.messenger, std::vector{counted});
  if (session_.sink == nullptr) return {};
  auto rows = session_.sink->port_bytes().compare(all);
  for (PortTraffic& row : rows) row.window = key_.window;
  return rows;
}

void CounterSampler::record_rest() {
  Messenger& messenger = session_.messenger;
  record(session_, std::vector{placement_});
  std::vector<HostLoad> loads;
  if (session_.placement.first_on_host) {
    HostLoad& load = loads.emplace_back(load_between(cpu_at_opening_, cpu_at_closing_));
    load.window = key_.window;
    load.rank = messenger.rank();
  }
  record(session_, loads);
  if (!settings_.counters) return record_gpu();

  take_last_reading();
  auto traffic = compare_bytes();
  for (int reading = 0; reading < most_rereads; ++reading) {
    if (!broadcast(messenger, std::ranges::any_of(traffic, &PortTraffic::bypassed))) break;
    wait_until(messenger, monotonic_now() + reread_pause);
    take_reading();
    traffic = compare_bytes();
  }
  if (session_.sink != nullptr) session_.sink->add(traffic);
  session_.link_downs = history_.link_downs();
  auto changes = history_.changes();
  for (CounterRecord& change : changes) {
    change.window = key_.window;
    change.rank = messenger.rank();
  }
  record(session_, changes);
  record_samples();
  record_gpu();
}

void CounterSampler::record_gpu() {
  if (!gpu_) return;
  const ChosenNic& nic = session_.placement.nic;
  GpuUsage usage = gpu_->usage();
  usage.window = key_.window;
  usage.rank = session_.messenger.rank();
  if (selection_.rdma_port) {
    usage.rdma_tx_bytes = history_.bytes(nic, true, Direction::tx);
    usage.rdma_rx_bytes = history_.bytes(nic, true, Direction::rx);
  }
  if (selection_.interface) usage.interface_tx_bytes = history_.bytes(nic, false, Direction::tx);
  record(session_, std::vector{usage});
}

std::vector<CounterName> list_counters(Messenger& messenger, const Placement& placement) {
  std::vector<Readers> own;
  for (const auto& [id, value] : read_counters(Sysfs(), placement.nic, safe_selection(placement)))
    own.push_back({id.source, id.name, {messenger.rank()}});
  std::vector<CounterName> names;
  for (const auto& [source, name, ranks] : reduce(messenger, std::move(own), merge_readers))
    names.push_back({source, name, meaning_of(source, name), fold_numbers(ranks)});
  return names;
}

}  // namespace fabricmark
