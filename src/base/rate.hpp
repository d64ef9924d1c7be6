#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fabricmark {

struct Rate {
  double per_second{};
  /// It counts payload bits, or else operations.
  bool in_bits{};

  double operations_per_second(double mean_size) const {
    return in_bits ? per_second / 8 / mean_size : per_second;
  }
  bool operator==(const Rate&) const = default;
};

/// Reads 25Gbps, 100 Gb/s or 10kops. Nullopt for "unpaced". Throws an InputError.
std::optional<Rate> parse_rate(std::string_view text);
/// Parsing the text gives the rate back.
std::string format_rate(const std::optional<Rate>& rate);

}  // namespace fabricmark
