// This folder holds the transports, each of which is a description and an engine. This header has
// the descriptions, which are all that other folders may know of how transports differ. They are
// the files named *_info.cpp, and a CMake target of their own. transports.hpp leads to the engines.
#pragma once

#include <functional>
#include <span>

#include "model/gpu_work.hpp"

namespace fabricmark {

/// What a workload consists of, and so which records it gives.
enum class Traffic : std::int8_t { flows, collectives, copies };
constexpr auto names_of(Traffic) {
  return std::to_array<std::string_view>({"flows", "collectives", "copies"});
}

/// The protocol on the wire, which decides the headers, the MTU, the counters and the probes of a
/// trace. It is `unknown` where a GPU's library chooses the way.
enum class WireProtocol { rdma, tcp, udp, unknown };

/// What the receiver is given. A stream shows its progress within a message too.
enum class Delivery { messages, datagrams, stream };

/// What makes up for a lost packet.
enum class Recovery { none, nic, kernel, gpu_library };

/// The outside benchmark that can send the same traffic.
enum class PeerTool { none, perftest, iperf3 };

/// The groups of tuning settings that have an effect on a transport.
struct TuningGroups {
  bool queue_pairs{};
  bool retries{};
  bool shared_receive_queue{};
  bool sockets{};
  bool congestion_control{};
  bool offload{};
  bool poll_mode_driver{};
};

/// A constant whose initialiser leaves out a member with this default does not compile.
inline constexpr struct Required {
  template <class Member>
  operator Member() const;  // NOLINT(google-explicit-constructor)
} must_be_given;

struct TransportInfo {
  /// Its name in a sentence, such as "UDP".
  std::string_view label = must_be_given;
  Traffic traffic = must_be_given;
  WireProtocol wire = must_be_given;
  Delivery delivery = must_be_given;
  Recovery recovery = must_be_given;

  std::span<const Operation> operations = must_be_given;
  Operation default_op = must_be_given;
  /// The default size for measuring bandwidth.
  std::int64_t default_size = must_be_given;
  /// The bytes at the start of each message that the engine takes for a header of its own.
  std::int64_t header_size = must_be_given;
  /// Says why it cannot carry a message of that size, or returns "". It is null if any size goes.
  std::string (*size_problem)(const WorkloadSettings&, std::int64_t size) = must_be_given;
  TuningGroups tuning = must_be_given;
  /// A flow's buffers may be in GPU or pinned memory.
  bool takes_gpu_memory = must_be_given;
  /// Its targets can keep a buffer until `process` has read it.
  bool can_process = must_be_given;
  /// The byte counters that the kernel shows for its port or interface include its packets.
  bool is_counted_by_kernel = must_be_given;
  /// Its receivers count drops by queue and not by flow, and divide them by what each flow sent.
  bool shares_receive_queues = must_be_given;
  /// It has the faster loop, for workloads that are `is_plain`.
  bool has_plain_loop = must_be_given;

  /// A bulk flow is expected to fill its link, so it gets enough lanes and the default floors.
  bool fills_link = must_be_given;
  /// A path that loses more than this share of its packets is at fault, unless `max_loss` is set.
  double loss_limit = must_be_given;
  /// The transport of the preflight's reachability tests, when the first test uses this one.
  Transport preflight = must_be_given;
  /// It needs more of a host than those tests show, so the preflight also tries it by itself.
  bool has_own_reach_test = must_be_given;
  PeerTool peer_tool = must_be_given;
  /// The flags that choose it in the peer tool, with spaces between them.
  std::string_view peer_flags = must_be_given;

  bool is_lossy() const { return recovery == Recovery::none; }
  bool is_stream() const { return delivery == Delivery::stream; }
  /// Its packets pass an RDMA port, and have that port's MTU and counters.
  bool uses_rdma_port() const { return wire == WireProtocol::rdma; }
  /// Its packets pass a network interface, and have that interface's address, MTU and counters.
  bool uses_interface() const { return wire == WireProtocol::tcp || wire == WireProtocol::udp; }
  bool has(Operation op) const;
  /// Validation needs as many bytes again as the header.
  std::int64_t smallest_size(bool validate) const { return header_size * (validate ? 2 : 1); }
};

/// TCP finds its rate by losing a little, and datagrams are held to the same limit.
inline constexpr double usual_loss_limit = 2e-3;

/// This is the `size_problem` of a transport that sends UDP messages of at most `most` bytes.
std::string udp_size_problem(const WorkloadSettings& settings, std::int64_t size,
                             std::int64_t most);

const TransportInfo& transport_info(Transport transport);
bool has_flows(Transport transport);
/// Lists the transports of flows that have a property, as in "rc, uc or ud".
std::string transports_that(const std::function<bool(const TransportInfo&)>& holds);
/// Returns what `transport: auto` becomes.
Transport automatic_transport(bool has_rdma);
/// Returns the transport to suggest to a user who asks for `op`.
Transport usual_transport_for(Operation op);

// What a workload's settings mean over its transport.

/// A plain workload sends one kind of message, as fast as it can. Its loop need not follow each
/// operation.
bool is_plain(const WindowSettings& window, const WorkloadSettings& settings);
bool needs_gpu(const WorkloadSettings& settings);
bool needs_gpu(const Case& each);
/// Says whether the pattern decides who sends to whom. Otherwise the operation and the groups do.
bool follows_pattern(const WorkloadSettings& settings);
/// Returns the name of the pattern that it follows, or else that of its job or its transport.
std::string pattern_name(const WorkloadSettings& settings);
/// Returns `group`, with `auto` resolved.
Grouping grouping_of(const WorkloadSettings& settings);
/// Returns the workload whose addressing the endpoints record and the preflight checks.
WorkloadSettings first_verbs_settings(const Scenario& scenario);

}  // namespace fabricmark
