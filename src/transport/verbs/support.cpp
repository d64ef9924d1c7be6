#include "transport/verbs/support.hpp"

#include <fmt/core.h>
#include <map>
#include "transport/verbs/connections.hpp"
#include "transport/verbs/queue_sizes.hpp"

namespace fabricmark {

namespace {

/// No query tells these limits. Returns 0 or an errno, and remembers it, since a sweep asks often.
int try_pair(const RdmaPort& port, ibv_qp_type type, std::int64_t depth, std::int64_t inline_size) {
  static std::map<std::tuple<std::string, int, std::int64_t, std::int64_t>, int> known;
  const auto [entry, is_new] = known.emplace(std::tuple(port.device, type, depth, inline_size), 0);
  if (!is_new) return entry->second;

  const Device device(port.device);
  const Owned<ibv_pd, ibv_dealloc_pd> domain(ibv_alloc_pd(device.context()));
  if (!domain) throw RunError("cannot allocate a protection domain: " + errno_text(errno));
  const CompletionQueue queue(device.context(), static_cast<int>(depth) + 1, false, nullptr);
  ibv_qp_init_attr attributes{};
  attributes.qp_type = type;
  attributes.send_cq = attributes.recv_cq = queue.get();
  attributes.cap = {static_cast<std::uint32_t>(depth), 1, 1, 1,
                    static_cast<std::uint32_t>(inline_size)};
  const Owned<ibv_qp, ibv_destroy_qp> pair(ibv_create_qp(domain.get(), &attributes));
  const int error = pair ? 0 : errno;
  // The engine will report a want of memory, with its remedy.
  if (error == ENOMEM || error == EPERM) return 0;
  return entry->second = pair && attributes.cap.max_inline_data < inline_size ? EINVAL : error;
}

const Device::Abilities& abilities_of(const RdmaPort& port) {
  static std::map<std::string, Device::Abilities> known;
  if (!known.contains(port.device)) known[port.device] = Device(port.device).abilities();
  return known[port.device];
}

class Checker {
 public:
  Checker(const WindowSettings& window, const Workload& workload, const ChosenNic& nic)
      : workload_(workload),
        settings_(workload.settings),
        protocol_(window, settings_),
        nic_(nic),
        port_(*nic.port),
        abilities_(abilities_of(port_)) {}

  void check_limits() const {
    const auto size = largest_message(settings_);
    const char* sized = settings_.mix.empty() ? "size" : "mix";
    const auto most = settings_.transport == Transport::ud
                          ? port_.mtu
                          : std::min(port_.largest_message, port_.largest_region);
    if (size > most) {
      throw refuse(sized,
                   fmt::format("{} is more than the {} that {} takes in one {}message; lower it",
                               format_bytes(size), format_bytes(most), nic_.name,
                               settings_.transport == Transport::ud ? "UD " : ""));
    }
    const auto deepest =
        (deepest_queue(port_) - (protocol_.probes ? 1 : 0)) / requests_per_operation(protocol_);
    require_at_most("depth", settings_.depth, deepest);
    require_at_most("signal_interval", settings_.signal_interval, deepest);
    const auto deepest_shared =
        std::min(abilities_.deepest_shared_queue, port_.most_completions / 2);
    const bool may_share = settings_.srq != false && deepest_shared > 0;
    require_at_most(
        "receive_depth", settings_.receive_depth,
        may_share ? std::min(deepest_shared, deepest_queue(port_)) : deepest_queue(port_));
    require_at_most("outstanding_reads", settings_.outstanding_reads,
                    std::min(port_.reads_as_initiator, port_.reads_as_target));
    require_at_most("qps", settings_.qps, abilities_.most_pairs);
  }

  void check_features() const {
    if (uses(settings_, is_atomic) && !abilities_.atomics)
      throw lacks(settings_.mix.empty() ? "op" : "mix", "atomics; choose another operation");
    if (settings_.srq == true && abilities_.deepest_shared_queue == 0)
      throw lacks("srq", "shared receive queues; turn srq off");
    const auto type = pair_type(settings_.transport);
    if (type != IBV_QPT_RC && try_pair(port_, type, 1, 0) != 0)
      throw lacks("transport",
                  fmt::format("{} queue pairs; use transport rc", name_of(settings_.transport)));

    const auto depth = settings_.depth.value_or(1);
    const auto inline_size = settings_.inline_size ? inline_bytes(settings_) : 0;
    if (depth == 1 && inline_size == 0) return;
    if (const int error = try_pair(port_, type, depth, inline_size)) {
      throw Unsupported(ExitStatus::could_not_run,
                        fmt::format("{} cannot create a queue pair with depth {} and {} bytes "
                                    "inline: {}; lower depth or inline",
                                    nic_.name, depth, inline_size, errno_text(error)));
    }
  }

  void check_addressing() const {
    const auto offer = make_offer(port_, nic_, settings_);
    if (offer.problem.empty()) {
      if (settings_.connect == Connection::rdma_cm && !manager_address(nic_, offer))
        throw lacks("connect", "IP address, which rdma_cm needs; give it one, or connect direct");
      return;
    }
    const auto cause = fmt::format("{} cannot be used: {}", nic_.name, offer.problem);
    const char* culprit = offer.gids.empty() ? (settings_.gid_index ? "gid_index" : "gid_subnet")
                          : offer.pkey == 0  ? "pkey"
                                             : "mtu";
    if (workload_.places.given(culprit)) throw refuse(culprit, cause);
    throw RunError(cause);
  }

 private:
  Unsupported refuse(const char* setting, const std::string& cause) const {
    return {ExitStatus::bad_input, fmt::format("{}: {}", workload_.places.of(setting), cause)};
  }

  Unsupported lacks(const char* setting, const std::string& what) const {
    return {ExitStatus::could_not_run,
            fmt::format("{}: {} has no {}", workload_.places.of(setting), nic_.name, what)};
  }

  void require_at_most(const char* setting, std::optional<std::int64_t> value,
                       std::int64_t most) const {
    if (value > most)
      throw refuse(setting, fmt::format("{} is more than the {} that {} allows; lower it", *value,
                                        most, nic_.name));
  }

  const Workload& workload_;
  const WorkloadSettings& settings_;
  Protocol protocol_;
  const ChosenNic& nic_;
  const RdmaPort& port_;
  const Device::Abilities& abilities_;
};

}  // namespace

void check_verbs(const WindowSettings& window, const Workload& workload, const ChosenNic& nic) {
  if (!nic.port) {
    throw Unsupported(ExitStatus::could_not_run,
                      fmt::format("{} has no active RDMA device, which transport {} needs; name "
                                  "one in --devices, or use --transport tcp",
                                  nic.name, name_of(workload.settings.transport)));
  }
  const Checker checker(window, workload, nic);
  checker.check_limits();
  checker.check_features();
  checker.check_addressing();
}

}  // namespace fabricmark
