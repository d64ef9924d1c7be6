#pragma once

// The ways that traffic takes through the fabric. Each record is a table of the result file.

#include "model/choices.hpp"
#include "model/fabric_map.hpp"
#include "model/flow_records.hpp"

namespace fabricmark {

inline constexpr std::int32_t roce_port = 4791;
/// Flow label L, from 1 to `distinct_labels`, gives RoCE the UDP source port `roce_port_base` + L.
inline constexpr std::int32_t roce_port_base = 0xc000;
inline constexpr std::int32_t distinct_labels = 16383;

/// What switches hash to choose a route between two addresses: the ports of the packets. Both are 0
/// where no port is ours to choose, as on InfiniBand.
struct PathKey {
  std::int32_t src_port{};
  std::int32_t dst_port{};

  bool has_ports() const { return src_port != 0; }
  /// Returns the key of the packets that come back. RoCE has the same ports both ways.
  PathKey reversed(bool roce) const { return roce ? *this : PathKey{dst_port, src_port}; }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const PathKey&) const = default;
};

/// Two endpoints and a key, which together decide a route.
struct KeyedPath {
  Rank from{};
  Rank to{};
  PathKey key{};

  // NOLINTNEXTLINE(modernize-use-nullptr): as above
  auto operator<=>(const KeyedPath&) const = default;
};

template <class R>
constexpr auto port_columns() {
  return std::tuple{
      column("src_port", &R::src_port, "",
             "the path key: the packets' source port, which on RoCE follows from the flow label; 0 "
             "if it is not ours to choose"),
      column("dst_port", &R::dst_port, "", "their destination port, likewise")};
}

/// What one queue pair or socket of a flow carried in a window, and with which key.
struct PathRecord {
  std::int32_t window{};
  std::int32_t workload{};
  Rank src{};
  Rank dst{};
  std::int32_t stream{};
  std::int32_t src_port{};
  std::int32_t dst_port{};
  FlowStatus status{};
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> retransmits;
  std::optional<double> longest_stall_us;

  static constexpr const char* table = "paths";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = PathRecord;
    return std::tuple_cat(
        std::tuple{
            window_column<R>(), workload_column<R>(),
            column("src", &R::src, "", "the initiator's rank; the ports are those of its packets"),
            column("dst", &R::dst, "", "the target's rank"),
            column("stream", &R::stream, "", "which queue pair or socket of the flow, from 0")},
        port_columns<R>(),
        std::tuple{column("status", &R::status, "", "ok, or how this one failed"),
                   column("bytes", &R::bytes, "B", "its part of the flow's `bytes`"),
                   column("retransmits", &R::retransmits, "segments",
                          "TCP: resent by both ends, less those that the receiver already had"),
                   column("longest_stall_us", &R::longest_stall_us, "us", "as in `flows`")});
  }
};

/// The switches that answered along one key, in one direction.
struct TraceRecord {
  std::int32_t window{};
  Transport transport{};
  Rank src{};
  Rank dst{};
  std::int32_t src_port{};
  std::int32_t dst_port{};
  std::string hops;
  bool complete{};

  KeyedPath path() const { return {src, dst, {src_port, dst_port}}; }

  static constexpr const char* table = "traces";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = TraceRecord;
    return std::tuple_cat(
        std::tuple{column("window", &R::window, "", "the row of `windows` that it followed"),
                   column("transport", &R::transport, "", "whose packets it stood for"),
                   column("src", &R::src, "", "the rank that sent the probes"),
                   column("dst", &R::dst, "", "the rank that they were addressed to")},
        port_columns<R>(),
        std::tuple{
            column("hops", &R::hops, "",
                   "the address of each routing switch on the way, or * if it was silent, with "
                   "spaces between them"),
            column("complete", &R::complete, "",
                   "the number of hops is known, so that the last is the destination's switch")});
  }
};

}  // namespace fabricmark
