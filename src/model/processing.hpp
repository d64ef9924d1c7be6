// What a receiver computes on the data that arrives, and the record of it.
#pragma once

#include <algorithm>

#include "base/units.hpp"
#include "model/choices.hpp"
#include "model/endpoint.hpp"
#include "model/row_keys.hpp"

namespace fabricmark {

inline constexpr std::int64_t longest_fft = 65536;
inline constexpr std::int64_t largest_matrix_side = 4096;

/// A unit is the input of one call: a batch of complex FFTs, or one square matrix.
struct ProcessSettings {
  Process kind{};
  /// The length of an FFT, or the side of a matrix.
  std::int64_t size{};

  bool is_set() const { return kind != Process::none; }
  /// A batch has as many bytes as a matrix of the default size.
  std::int64_t ffts_in_unit() const { return 4 * mebibyte / (8 * size); }
  std::int64_t floats_in_unit() const {
    return kind == Process::fft ? 2 * size * ffts_in_unit() : size * size;
  }
  std::int64_t unit_bytes() const { return 4 * floats_in_unit(); }
  /// Returns how many messages of that size may wait for a worker's processing.
  std::int64_t backlog(std::int64_t message_size) const {
    return std::clamp<std::int64_t>(std::max(16 * mebibyte, 4 * unit_bytes()) / message_size, 8,
                                    16384);
  }

  bool operator==(const ProcessSettings&) const = default;
};

/// What the processing behind one receiving worker did in one window.
struct ProcessingRecord {
  std::int32_t window{};
  std::int32_t workload{};
  Rank rank{};
  std::int64_t calls{};
  std::int64_t arrived_bytes{};
  std::int64_t bytes{};
  double seconds{};
  double behind_share{};
  double error{};

  /// Rounding in single precision stays far below this.
  bool is_wrong() const { return error > 1e-4; }
  /// The buffers can hide for a while that it takes less than arrives.
  bool was_behind() const {
    const auto growth = arrived_bytes - bytes;
    return behind_share > 0.5 || (20 * growth > arrived_bytes && growth > mebibyte);
  }

  static constexpr const char* table = "processing";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = ProcessingRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("rank", &R::rank, "", "the receiver, which has a row for each of its workers"),
        column("calls", &R::calls, "", "those to its library, from warm-up through the drain"),
        column("arrived_bytes", &R::arrived_bytes, "B",
               "the messages that it was given inside the window"),
        column(
            "bytes", &R::bytes, "B",
            "those that it took in there; each call's count evenly over the time since the last"),
        column("seconds", &R::seconds, "s",
               "the window's length, or with iterations the time until it had read all"),
        column("behind_share", &R::behind_share, "",
               "the part of that time in which over a third of its receive buffers waited"),
        column("error", &R::error, "",
               "how far a trial's result and the last one are from the reference, at most 1"),
    };
  }
};

}  // namespace fabricmark
