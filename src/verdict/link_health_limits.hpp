#pragma once

// Every number that decides a link's health, with its reason. docs/link-health.md repeats them.

#include "base/units.hpp"

namespace fabricmark::link_limit {

/// Bit error rates over which a link warns, and fails.
struct ErrorRates {
  double warning{};
  double failure{};
};

/// IEEE 802.3 and the InfiniBand specification promise this rate after FEC.
inline constexpr ErrorRates after_fec{1e-12, 1e-12};
/// NVIDIA's bring-up guide has these for NDR's symbol errors, which are those that are left after
/// the link's own retransmissions. They apply from this rate of a lane on.
inline constexpr ErrorRates ndr_symbols{5e-15, 1e-14};
inline constexpr double ndr_lane_gbps = 100;
/// The same guide has these for the blocks that FEC loses, which an InfiniBand link sends again.
inline constexpr ErrorRates infiniband_blocks{5e-12, 1e-11};
/// FEC cannot keep its promise over IEEE's 2.4e-4. Acceptance scripts in use draw the line at 1e-5.
inline constexpr ErrorRates before_fec{1e-5, 2.4e-4};

/// A count shows a rate only if, among all the ports that were read, links at the limit would give
/// one so high in at most this share of the runs.
inline constexpr double chance_to_warn = 1e-2;
inline constexpr double chance_to_fail = 1e-4;
/// One burst can count as several errors. NVIDIA's fabric manager objects to over 2.88 in 12
/// minutes, and to over three in 125.
inline constexpr std::int64_t fewest_errors_to_warn = 3;
inline constexpr std::int64_t fewest_errors_to_fail = 4;
/// No error in N bits shows a rate under this over N, at 95% confidence.
inline constexpr double errors_at_95_percent = 3;

/// A median needs so many ports of one kind and rate.
inline constexpr std::int64_t fewest_peers = 4;
/// A link that is within its limit still warns at so many times its peers' errors after FEC.
inline constexpr double over_peers = 10;
/// Before FEC healthy links differ far more, and under this rate no vendor's check objects.
inline constexpr double raw_over_peers = 100;
inline constexpr double raw_harmless = 1e-7;
/// SONiC's test objects to blocks with 7 wrong symbols, of the 15 that RS(544,514) corrects.
inline constexpr double used_correction = 7.0 / 15;

/// A trunk that is up again may have been reseated once. The bring-up guide fails it for twice.
inline constexpr std::int64_t failing_downs = 2;
/// No link works on a lane that is so many dB under the module's alarm, so that lane is not in use.
inline constexpr double unused_lane_db = 6;
inline constexpr double no_light_dbm = -30;

/// A management packet has under so many bytes, and an acknowledgement fewer. A trunk has carried
/// load if it sent `load_bytes` more than packets of that size account for.
inline constexpr std::int64_t management_packet_bytes = 320;
inline constexpr std::int64_t load_bytes = mebibyte;

}  // namespace fabricmark::link_limit
