// What a workload's settings mean for its messages.
#pragma once

#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/choices.hpp"
#include "model/setting_values.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// The operations between two endpoints. The others are collectives and copies among GPUs.
inline constexpr std::array point_to_point_operations{
    Operation::write,    Operation::read,      Operation::send,        Operation::write_imm,
    Operation::send_imm, Operation::fetch_add, Operation::compare_swap};
bool is_point_to_point(Operation op);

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

Strings operation_names(std::span<const Operation> operations);

/// Returns the mix, or without one the single entry that `op` and `size` make.
Mix mix_of(const WorkloadSettings& settings);
/// Returns the distinct kinds of message in the mix, sorted.
std::vector<MessageKind> kinds_of(const WorkloadSettings& settings);
bool uses(const WorkloadSettings& settings, bool (*is_meant)(Operation));
bool reads(const WorkloadSettings& settings);
std::int64_t largest_message(const WorkloadSettings& settings);

bool is_paced(const WorkloadSettings& settings);
/// Puts the rate, the bursts and the like into words.
std::string describe_load(const WindowSettings& window, const WorkloadSettings& settings);
/// Returns `traffic_class`, or else the device's own class as changed by `dscp` and `ecn`.
int traffic_class_of(const WorkloadSettings& settings, int device_wide);

}  // namespace fabricmark
