#include "transport/verbs/support.hpp"

#include <fmt/core.h>
#include <map>
#include <memory>
#include "transport/unfit_nic.hpp"
#include "transport/verbs/connections.hpp"
#include "transport/verbs/queue_sizes.hpp"

namespace fabricmark {

namespace {

/// Returns 0 or an errno.
int create_trial_pair(const Device& device, ibv_qp_type type, std::int64_t depth,
                      std::int64_t inline_size) {
  const Owned<ibv_pd, ibv_dealloc_pd> domain(ibv_alloc_pd(device.context()));
  if (!domain) throw DeviceError("cannot allocate a protection domain: " + errno_text(errno));
  const CompletionQueue queue(device.context(), static_cast<int>(depth) + 1, false, nullptr);
  ibv_qp_init_attr attributes{};
  attributes.qp_type = type;
  attributes.send_cq = attributes.recv_cq = queue.get();
  attributes.cap = {static_cast<std::uint32_t>(depth), 1, 1, 1,
                    static_cast<std::uint32_t>(inline_size)};
  const auto pair = create_pair(domain.get(), attributes);
  // The engine will report a want of memory, with its remedy.
  return pair || is_out_of_memory(errno) ? 0 : errno;
}

/// Opens the device, and returns what `question(device)` gives.
template <class Question>
auto ask_device(const std::string& name, const DriverWait& wait, Question question) {
  const auto answer = std::make_shared<std::invoke_result_t<Question, const Device&>>();
  call_driver(name, wait, [=] { *answer = question(Device(name)); });
  return *answer;
}

Device::Abilities abilities_of(const RdmaPort& port, const DriverWait& wait) {
  static std::map<std::string, Device::Abilities> known;
  if (!known.contains(port.device))
    known.emplace(port.device, ask_device(port.device, wait,
                                          [](const Device& device) { return device.abilities(); }));
  return known.at(port.device);
}

class Checker {
 public:
  Checker(const WindowSettings& window, const Workload& workload, const ChosenNic& nic,
          const DriverWait& wait)
      : workload_(workload),
        settings_(workload.settings),
        protocol_(window, settings_),
        nic_(nic),
        port_(*nic.port),
        wait_(wait),
        abilities_(abilities_of(port_, wait)) {}

  void check_limits() const {
    const auto size = largest_request(settings_);
    const char* sized = protocol_.job ? "chunk_size" : settings_.mix.empty() ? "size" : "mix";
    const auto most = settings_.transport == Transport::ud
                          ? port_.mtu
                          : std::min(port_.largest_message, port_.largest_region);
    if (size > most) {
      const auto refusal = refuse(
          sized, fmt::format("{} is more than the {} that {} takes in one {}message; lower it",
                             format_bytes(size), format_bytes(most), nic_.name,
                             settings_.transport == Transport::ud ? "UD " : ""));
      if (settings_.transport != Transport::ud) throw Unsupported(refusal);
      throw UnfitNic(
          refusal, FindingKind::small_mtu,
          fmt::format("its active MTU is {}, below a UD message of {} bytes", most, size));
    }
    const auto deepest =
        (deepest_queue(port_) - (protocol_.probes ? 1 : 0)) / requests_per_operation(protocol_);
    require_at_most("depth", settings_.depth, deepest);
    require_at_most("signal_interval", settings_.verbs.signal_interval, deepest);
    const auto deepest_shared =
        std::min(abilities_.deepest_shared_queue, port_.most_completions / 2);
    const bool may_share = settings_.verbs.srq != false && deepest_shared > 0;
    require_at_most(
        "receive_depth", settings_.verbs.receive_depth,
        may_share ? std::min(deepest_shared, deepest_queue(port_)) : deepest_queue(port_));
    require_at_most("outstanding_reads", settings_.verbs.outstanding_reads,
                    std::min(port_.reads_as_initiator, port_.reads_as_target));
    require_at_most("qps", settings_.qps, abilities_.most_pairs);
  }

  void check_features() const {
    if (uses(settings_, is_atomic) && !abilities_.atomics)
      throw lacks(settings_.mix.empty() ? "op" : "mix", "atomics; choose another operation");
    if (settings_.verbs.srq == true && abilities_.deepest_shared_queue == 0)
      throw lacks("srq", "shared receive queues; turn srq off");
    const auto type = pair_type(settings_.transport);
    if (type != IBV_QPT_RC && try_pair(type, 1, 0) != 0)
      throw lacks("transport",
                  fmt::format("{} queue pairs; use transport rc", name_of(settings_.transport)));

    const auto depth = settings_.depth.value_or(1);
    const auto inline_size = settings_.verbs.inline_size ? inline_bytes(settings_) : 0;
    if (depth == 1 && inline_size == 0) return;
    if (const int error = try_pair(type, depth, inline_size)) {
      throw Unsupported(ExitStatus::could_not_run,
                        fmt::format("{} cannot create a queue pair with depth {} and {} bytes "
                                    "inline: {}; lower depth or inline",
                                    nic_.name, depth, inline_size, errno_text(error)));
    }
  }

  void check_addressing() const {
    const auto offer = make_offer(port_, nic_, settings_);
    if (offer.problem.empty()) {
      if (settings_.verbs.connect == Connection::rdma_cm && !manager_address(nic_, offer))
        throw UnfitNic(
            lacks("connect", "IP address, which rdma_cm needs; give it one, or connect direct"),
            FindingKind::wrong_gid, "it has no IP address, which rdma_cm needs");
      return;
    }
    const auto cause = fmt::format("{} cannot be used: {}", nic_.name, offer.problem);
    const auto unfit = [&](FindingKind kind, const char* setting, const std::string& clause) {
      if (workload_.origins.given(setting)) return UnfitNic(refuse(setting, cause), kind, clause);
      return UnfitNic(RunError(cause), kind, clause);
    };
    if (offer.gids.empty())
      throw unfit(FindingKind::wrong_gid, settings_.verbs.gid_index ? "gid_index" : "gid_subnet",
                  offer.problem);
    if (offer.pkey == 0) throw unfit(FindingKind::wrong_pkey, "pkey", offer.problem);
    throw unfit(FindingKind::small_mtu, "mtu", split(offer.problem, ';')[0]);
  }

 private:
  /// No query tells these limits. Returns 0 or an errno, and remembers it, since a sweep asks
  /// often.
  int try_pair(ibv_qp_type type, std::int64_t depth, std::int64_t inline_size) const {
    static std::map<std::tuple<std::string, int, std::int64_t, std::int64_t>, int> known;
    const std::tuple key(port_.device, type, depth, inline_size);
    if (!known.contains(key)) {
      known.emplace(key, ask_device(port_.device, wait_, [=](const Device& device) {
                      return create_trial_pair(device, type, depth, inline_size);
                    }));
    }
    return known.at(key);
  }

  Unsupported refuse(const char* setting, const std::string& cause) const {
    return {ExitStatus::bad_input, fmt::format("{}: {}", workload_.origins.of(setting), cause)};
  }

  Unsupported lacks(const char* setting, const std::string& what) const {
    return {ExitStatus::could_not_run,
            fmt::format("{}: {} has no {}", workload_.origins.of(setting), nic_.name, what)};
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
  const DriverWait& wait_;
  Device::Abilities abilities_;
};

}  // namespace

void check_verbs(const WindowSettings& window, const Workload& workload, const ChosenNic& nic,
                 const DriverWait& wait) {
  if (!nic.port) {
    throw UnfitNic(
        RunError(fmt::format("{} has no active RDMA device, which transport {} needs; name "
                             "one in --devices, or use --transport tcp",
                             nic.name, name_of(workload.settings.transport))),
        FindingKind::port_down, "it has no active RDMA device");
  }
  try {
    const Checker checker(window, workload, nic, wait);
    checker.check_limits();
    checker.check_features();
    checker.check_addressing();
  } catch (const DeviceError& error) {
    throw UnfitNic(error, FindingKind::port_down, error.what());
  }
}

}  // namespace fabricmark
