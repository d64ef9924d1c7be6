// What a workload's settings mean for its messages.
#pragma once

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/choices.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

constexpr bool is_socket(Transport transport) {
  return transport == Transport::tcp || transport == Transport::udp;
}
/// It has no flows: its results are collectives or copies.
constexpr bool runs_on_gpus(Transport transport) {
  return transport == Transport::nccl || transport == Transport::gpu_copy;
}
constexpr bool is_verbs(Transport transport) {
  return !is_socket(transport) && !runs_on_gpus(transport);
}
constexpr bool is_lossy(Transport transport) {
  return transport == Transport::uc || transport == Transport::ud || transport == Transport::udp;
}

constexpr bool is_write(Operation op) {
  return op == Operation::write || op == Operation::write_imm;
}
constexpr bool is_send(Operation op) { return op == Operation::send || op == Operation::send_imm; }
constexpr bool is_atomic(Operation op) {
  return op == Operation::fetch_add || op == Operation::compare_swap;
}
constexpr bool has_immediate(Operation op) {
  return op == Operation::write_imm || op == Operation::send_imm;
}

inline constexpr std::int64_t atomic_size = 8;
/// A UDP message begins with its sequence number and the time of sending.
inline constexpr std::int64_t udp_stamp_size = 8;
/// The least MTU that an RDMA path can have.
inline constexpr std::int64_t smallest_mtu = 256;
inline constexpr std::int64_t largest_datagram = 65507;
inline constexpr std::int64_t largest_size = 2 * gibibyte;

struct MessageKind {
  Operation op{};
  std::int64_t size{};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const MessageKind&) const = default;
};

struct MixEntry {
  MessageKind kind;
  std::int64_t weight = 1;
  /// The endpoints that it is for; empty for those that no entry names.
  std::string initiators{};
};

/// The operations of verbs.
Strings operation_names();

/// Reads OP:SIZE[:WEIGHT][@ENDPOINTS]. Throws an InputError.
MixEntry parse_mix_entry(std::string_view text);
std::string format_mix_entry(const MixEntry& entry);

/// Without a mix, the one entry that `op` and `size` make.
std::vector<MixEntry> mix_of(const WorkloadSettings& settings);
/// Sorted, and each once.
std::vector<MessageKind> kinds_of(const WorkloadSettings& settings);
bool uses(const WorkloadSettings& settings, bool (*is_meant)(Operation));
bool reads(const WorkloadSettings& settings);
std::int64_t largest_message(const WorkloadSettings& settings);

bool is_paced(const WorkloadSettings& settings);
/// One kind of message, as fast as it goes, for a set time: nothing has to be done per operation.
bool is_plain(const WindowSettings& window, const WorkloadSettings& settings);
/// The rate, bursts and the like, in words.
std::string describe_load(const WindowSettings& window, const WorkloadSettings& settings);
/// From `traffic_class`, or `dscp` and `ecn`, over the device's own.
int traffic_class_of(const WorkloadSettings& settings, int device_wide);

}  // namespace fabricmark
