// A stand-in for libibverbs, for LD_PRELOAD, that moves data between the processes of one machine
// and is as demanding as real NICs. A breach of the verbs contract aborts the process.
//
//   STRICT_FABRIC=FILE     where the processes of a job meet; absent or empty at the start
//   STRICT_DEVICES=N       offer strict0 to strict<N-1>; 4 by default, 8 at most
//   STRICT_SUBNET=FILE     offer this host's adapters in tests/lab/ib-fabric instead
//   STRICT_FLAVOUR=NAME    connectx (the default), broadcom, intel or ionic
//   STRICT_LINK=roce       make connectx RoCE, as the others are
//   STRICT_LOG=FILE        append a JSON line for each queue pair that is destroyed
//   STRICT_INLINE=N        refuse more inline bytes
//   STRICT_DEPTH=N         refuse deeper send queues, though the device's limit is higher
//   STRICT_PLAIN=1         offer no thread domains and no extended completion queues
//   STRICT_TIMEOUTS=N      a process's first N moves of RC or UC to RTR time out
//   STRICT_FAIL_LID=N      after a queue pair's 1,000th operation that LID is gone: RC fails with
//                          status 12 and raises an event, UC and UD lose everything
//   STRICT_REPEAT=1        repeat a send completion, as a broken provider might
//   STRICT_LOSS=N          drop every Nth UC or UD message of each queue pair
//   STRICT_DELAY_US=N      hold each request for that long after its post
//   STRICT_DELAY_LID=N     but only those to or from that LID
//   STRICT_BIG_ENDIAN_ATOMICS=1   atomics work on big-endian memory and reply big-endian
//   STRICT_CORRUPT=KIND    damage one delivered message of at least 64 bytes of each queue pair:
//                            flip     xor byte 37 with 0x10
//                            swap     exchange the 16 bytes at offset 16 with those at 48
//                            stale    deliver the queue pair's previous payload
//                            foreign  deliver the last payload of another queue pair of the process
//                            atomic   apply an atomic twice instead
//   STRICT_CORRUPT_AT=N    which one, from 0; 20 by default. Stale and foreign wait beyond it until
//                          there is such a payload.
//   STRICT_LACK=WHAT       the port of STRICT_ODD_LID lacks its gid (all that have an IP address),
//                          pkey (the full membership), mtu (it has 1024), link, or open
//                          (ibv_open_device fails)
//   STRICT_EXTRA=WHAT      that port has, before the usual one, a gid in a network of its own, or a
//                          pkey: full membership of the default partition, as a subnet manager's
//                          host has
//   STRICT_HANG=CALL       on that device, open, alloc_pd, reg_mr, create_qp, modify_qp or
//   destroy_qp
//                          never returns
//   STRICT_ODD_LID=N       1 by default; 0 is every port
//   STRICT_ROUTER=1        each InfiniBand port is in a subnet of its own, and has a routable GID
//   STRICT_EVENT=N         raise the port event of that number whenever a queue pair reaches RTS
//
// A knob's LID is 1 + the device's index, on RoCE too.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace strict {

constexpr int most_devices = 8;
/// A simulated subnet has more, of which each host sees its own.
constexpr int most_adapters = 64;
constexpr int most_segments = 4;
constexpr int most_requests = 32768;
constexpr int most_completions = (1 << 22) - 1;
constexpr int most_reads = 16;
constexpr std::uint32_t largest_message = 1 << 30;
constexpr std::uint32_t port_mtu = 4096;

[[noreturn]] inline void die(const char* topic, const char* detail) {
  std::fprintf(stderr, "strict_nic: %s: %s\n", topic, detail);
  std::abort();
}

inline void demand(bool holds, const char* rule) {
  if (!holds) die("broken rule", rule);
}

inline long number_in(const char* variable, long otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 0) : otherwise;
}

/// The position of the variable's value among the names, or 0 if it is not set.
inline int choice_in(const char* variable, std::initializer_list<std::string_view> names) {
  const char* text = std::getenv(variable);
  int position = 0;
  for (const auto name : names) {
    if (text == nullptr || name == text) return position;
    ++position;
  }
  die(variable, "no such value");
}

struct Flavour {
  std::uint32_t vendor;
  long inline_limit;
  bool infiniband = false;
  bool sparse_gids = false;
  bool unreliable_connections = false;
  bool thread_domains = false;
  bool extended_queues = false;
  bool ece = false;
  bool data_in_order = false;
  bool atomics = false;
  bool shared_receives = false;
  /// It refuses a queue pair's sizes without setting errno.
  bool leaves_errno = false;
  /// It rounds the outstanding reads up to a power of two.
  bool rounds_reads = false;
  int completions = most_completions;
};

inline constexpr Flavour flavours[] = {
    {.vendor = 0x02c9,
     .inline_limit = 220,
     .infiniband = true,
     .unreliable_connections = true,
     .thread_domains = true,
     .extended_queues = true,
     .ece = true,
     .data_in_order = true,
     .atomics = true,
     .shared_receives = true,
     .rounds_reads = true},
    {.vendor = 0x14e4,
     .inline_limit = 96,
     .atomics = true,
     .shared_receives = true,
     .leaves_errno = true},
    {.vendor = 0x8086, .inline_limit = 101, .sparse_gids = true, .extended_queues = true},
    {.vendor = 0x1dd8,
     .inline_limit = 32,
     .thread_domains = true,
     .extended_queues = true,
     .atomics = true,
     .completions = 65535 - 4}};

enum class Damage { none, flip, stale, swap, foreign, atomic };
enum class Lack { none, gid, pkey, mtu, link, open };
enum class Extra { none, gid, pkey };
enum class Call { none, open, alloc_pd, reg_mr, create_qp, modify_qp, destroy_qp };

struct Knobs {
  const char* fabric = std::getenv("STRICT_FABRIC");
  long devices = number_in("STRICT_DEVICES", 4);
  Flavour flavour =
      flavours[choice_in("STRICT_FLAVOUR", {"connectx", "broadcom", "intel", "ionic"})];
  bool roce = choice_in("STRICT_LINK", {"infiniband", "roce"}) == 1 || !flavour.infiniband;
  const char* log = std::getenv("STRICT_LOG");
  long inline_limit = number_in("STRICT_INLINE", flavour.inline_limit);
  long depth_limit = number_in("STRICT_DEPTH", most_requests);
  bool plain = number_in("STRICT_PLAIN", 0) != 0;
  long timeouts = number_in("STRICT_TIMEOUTS", 0);
  long failing_lid = number_in("STRICT_FAIL_LID", -1);
  bool repeat = number_in("STRICT_REPEAT", 0) != 0;
  long loss_interval = number_in("STRICT_LOSS", 0);
  long delay_us = number_in("STRICT_DELAY_US", 0);
  long delayed_lid = number_in("STRICT_DELAY_LID", -1);
  bool big_endian_atomics = number_in("STRICT_BIG_ENDIAN_ATOMICS", 0) != 0;
  Damage damage = static_cast<Damage>(
      choice_in("STRICT_CORRUPT", {"", "flip", "stale", "swap", "foreign", "atomic"}));
  long damage_at = number_in("STRICT_CORRUPT_AT", 20);
  Lack lack =
      static_cast<Lack>(choice_in("STRICT_LACK", {"", "gid", "pkey", "mtu", "link", "open"}));
  Extra extra = static_cast<Extra>(choice_in("STRICT_EXTRA", {"", "gid", "pkey"}));
  Call hang = static_cast<Call>(choice_in(
      "STRICT_HANG", {"", "open", "alloc_pd", "reg_mr", "create_qp", "modify_qp", "destroy_qp"}));
  long odd_lid = number_in("STRICT_ODD_LID", 1);
  bool router = number_in("STRICT_ROUTER", 0) != 0;
  long event = number_in("STRICT_EVENT", -1);
};

inline const Knobs& knobs() {
  static const Knobs all;
  return all;
}

inline bool is_odd(int device) { return knobs().odd_lid == 0 || knobs().odd_lid == 1 + device; }
inline bool lacks(int device, Lack what) { return knobs().lack == what && is_odd(device); }
inline bool has_extra(int device, Extra what) { return knobs().extra == what && is_odd(device); }

inline void hang_if_told(int device, Call call) {
  while (knobs().hang == call && is_odd(device)) pause();
}

}  // namespace strict
