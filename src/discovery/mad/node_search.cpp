#include "discovery/mad/node_search.hpp"

#include <pthread.h>

#include <chrono>
#include <future>
#include <thread>

#include "discovery/mad/muted_stderr.hpp"

namespace fabricmark {

FoundNodes search_nodes(const UmadPort& port, const KeepAlive& keep_alive, Nanos deadline) {
  const MutedStderr muted;
  std::promise<FoundNodes> promise;
  auto result = promise.get_future();
  // The call blocks and cannot be told to stop, so it gets a thread that can be cancelled.
  std::thread search([from = port, done = std::move(promise)]() mutable {
    ibnd_config_t config{};
    config.max_smps = subnet_mads_in_flight;
    config.timeout_ms = 250;
    config.retries = 3;
    config.flags = IBND_CONFIG_MLX_EPI;
    const auto& libraries = mad_libraries();
    auto* fabric =
        libraries.ibnd_discover_fabric(from.device.data(), from.number, nullptr, &config);
    done.set_value(fabric != nullptr ? FoundNodes(fabric, libraries.ibnd_destroy_fabric) : nullptr);
  });
  const ScopeExit abandon([&] {
    if (!search.joinable()) return;
    pthread_cancel(search.native_handle());
    search.detach();
  });
  while (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    if (monotonic_now() > deadline) throw SubnetRefused(SubnetObstacle::out_of_time);
    muted.unmuted(keep_alive);
  }
  search.join();
  FoundNodes found = result.get();
  if (!found) throw SubnetRefused(SubnetObstacle::failed, "libibnetdisc broke off");
  return found;
}

}  // namespace fabricmark
