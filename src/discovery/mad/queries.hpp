#pragma once

// Many Gets at once. libibmad's own calls wait for each answer, and print each timeout.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "discovery/mad/libraries.hpp"

namespace fabricmark {

/// How long one reading of a subnet may take, and the search for its nodes.
inline constexpr Nanos subnet_patience = 120 * second;
/// Switches drop the subnet management packets that they have no room for, so few are in flight.
inline constexpr std::size_t subnet_mads_in_flight = 8;
/// Those of performance management have flow control, as data has.
inline constexpr std::size_t performance_mads_in_flight = 32;

struct MadQuery {
  unsigned attribute{};
  /// This is the attribute modifier, or to performance management, the port.
  unsigned selector{};
};

/// What one node is asked, in order.
struct NodeQueries {
  /// A LID, or else a directed route.
  ib_portid_t address{};
  std::vector<MadQuery> queries{};
};

struct MadAnswer {
  enum class Kind : std::int8_t { none, busy, unsupported, invalid, given };
  Kind kind{};
  /// When it came, by `wall_now`.
  Nanos time{};
  std::array<std::uint8_t, IB_PC_DATA_SZ> bytes{};

  explicit operator bool() const { return kind == Kind::given; }
  const std::uint8_t* data() const { return bytes.data(); }
  std::uint32_t operator[](MAD_FIELDS field) const { return mad_field(data(), field); }
};

/// Carries the Gets of one kind of management. It has no means to send a Set.
class MadChannel {
 public:
  struct Arrival {
    std::uint32_t id{};
    MadAnswer answer{};
  };

  virtual ~MadChannel() = default;
  /// How many may be in flight.
  virtual std::size_t window() const = 0;
  /// Returns whether it was sent. If so it has one arrival, which after `timeout` has no answer.
  virtual bool send(std::uint32_t id, const ib_portid_t& address, MadQuery query,
                    Nanos timeout) = 0;
  virtual std::optional<Arrival> receive(Nanos patience) = 0;
};

class MadAsker {
 public:
  MadAsker(MadChannel& channel, KeepAlive keep_alive, Nanos deadline)
      : channel_(channel), keep_alive_(std::move(keep_alive)), deadline_(deadline) {}

  /// Returns each node's answers, one for each query. A node has one query in flight, and is asked
  /// no more once two in a row are lost. Nothing is asked after the deadline.
  std::vector<std::vector<MadAnswer>> ask(const std::vector<NodeQueries>& nodes);

 private:
  MadChannel& channel_;
  KeepAlive keep_alive_;
  Nanos deadline_;
  std::uint32_t last_id_ = 0;
};

}  // namespace fabricmark
