#include "host/module_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.hpp"

namespace fabricmark {
namespace {

class UnreadableModule : public RunError {
 public:
  using RunError::RunError;
};

/// Turns a module's 16-bit word into 1/256 of a degree, or into 0.1 uW.
using ModuleCalibration = std::function<double(double)>;

class ModuleReader {
 public:
  explicit ModuleReader(const std::function<ModuleBytes(const ModuleRange&)>& memory)
      : memory_(memory) {}

  /// The identifiers are those of SFF-8024.
  std::vector<ModuleRecord> read() {
    switch (const int identifier = byte_at({0, 0})) {
      case 0x03: read_sff_8472(); break;
      case 0x0c:
      case 0x0d:
      case 0x11: read_sff_8636(); break;
      case 0x18:
      case 0x19:
      case 0x1b:
      case 0x1e:
      case 0x1f:
      case 0x20: read_cmis(); break;
      default: throw UnreadableModule(fmt::format("its type {:#04x} is not known", identifier));
    }
    return rows_;
  }

 private:
  void read_sff_8472() {
    const int monitoring = byte_at({0, 92});
    const bool is_copper = (byte_at({0, 8}) & 0x04) != 0;
    require_monitors((monitoring & 0x40) != 0 && !is_copper);
    const auto at = [](int offset) { return ModuleRange{0, offset, 0, 0x51}; };
    ModuleCalibration heat = std::identity();
    ModuleCalibration sent = std::identity();
    ModuleCalibration received = std::identity();
    if ((monitoring & 0x10) != 0) {
      heat = linear(at(84));
      sent = linear(at(80));
      received = polynomial(at(56));
    }
    add(ModuleQuantity::temperature, at(96), 1, at(0), heat);
    add(ModuleQuantity::tx_power, at(102), 1, at(24), sent);
    add(ModuleQuantity::rx_power, at(104), 1, at(32), received);
  }

  void read_sff_8636() {
    constexpr int first_copper_technology = 0xa;
    const int status = byte_at({0, 2});
    require_monitors(byte_at({0, 147}) >> 4 < first_copper_technology);
    if ((status & 0x01) != 0) throw UnreadableModule("its figures are not ready");
    const auto limits = [&](int offset) {
      return (status & 0x04) != 0 ? std::nullopt : std::optional(ModuleRange{3, offset});
    };
    add(ModuleQuantity::temperature, {0, 22}, 1, limits(128));
    if ((byte_at({0, 220}) & 0x04) != 0) add(ModuleQuantity::tx_power, {0, 50}, 4, limits(192));
    add(ModuleQuantity::rx_power, {0, 34}, 4, limits(176));
  }

  void read_cmis() {
    const bool is_paged = (byte_at({0, 2}) & 0x80) == 0;
    require_monitors(is_paged);
    if ((byte_at({1, 159}) & 0x01) != 0)
      add(ModuleQuantity::temperature, {0, 14}, 1, ModuleRange{2, 128});
    const int monitors = byte_at({1, 160});
    if ((monitors & 0x02) != 0) add(ModuleQuantity::tx_power, {0x11, 154}, 8, ModuleRange{2, 176});
    if ((monitors & 0x04) != 0) add(ModuleQuantity::rx_power, {0x11, 186}, 8, ModuleRange{2, 192});
    require_monitors(!rows_.empty());
  }

  static void require_monitors(bool has_them) {
    if (!has_them) throw UnreadableModule("it measures nothing, as a copper cable does not");
  }

  /// All three standards list the limits as high alarm, low alarm, high warning and low warning.
  void add(ModuleQuantity quantity, ModuleRange values, int lanes,
           std::optional<ModuleRange> limits,
           const ModuleCalibration& calibrate = std::identity()) {
    const bool is_power = quantity != ModuleQuantity::temperature;
    const auto figure_of = [&](std::uint16_t word) {
      return is_power ? 10 * std::log10(std::max(1.0, calibrate(word)) / 1e4)
                      : calibrate(static_cast<std::int16_t>(word)) / 256;
    };
    ModuleRecord row{.quantity = quantity};
    // A module that has no limits leaves all of them equal.
    if (const auto words = limits ? words_at(*limits, 4) : Words(4); words[0] != words[1]) {
      row.high_alarm = figure_of(words[0]);
      row.low_alarm = figure_of(words[1]);
      if (words[2] != words[3]) {
        row.high_warning = figure_of(words[2]);
        row.low_warning = figure_of(words[3]);
      }
    }
    for (const std::uint16_t word : words_at(values, lanes)) {
      if (is_power) row.lane = row.lane.value_or(0) + 1;
      row.value = figure_of(word);
      rows_.push_back(row);
    }
  }

  ModuleCalibration linear(ModuleRange constants) const {
    const Words words = words_at(constants, 2);
    return [slope = words[0] / 256.0, offset = static_cast<std::int16_t>(words[1])](double word) {
      return slope * word + offset;
    };
  }

  /// The five coefficients are floats, from the fourth power down.
  ModuleCalibration polynomial(ModuleRange constants) const {
    return [words = words_at(constants, 10)](double word) {
      double sum = 0;
      for (std::size_t at = 0; at < words.size(); at += 2)
        sum = sum * word + std::bit_cast<float>(std::uint32_t{words[at]} << 16 | words[at + 1]);
      return sum;
    };
  }

  std::string bytes_at(ModuleRange range, int length) const {
    range.length = length;
    ModuleBytes found = memory_(range);
    if (!found.refusal.empty()) throw UnreadableModule(found.refusal);
    if (std::ssize(found.bytes) != length) throw UnreadableModule("its answer was cut short");
    return std::move(found.bytes);
  }

  int byte_at(ModuleRange range) const { return static_cast<std::uint8_t>(bytes_at(range, 1)[0]); }

  using Words = std::vector<std::uint16_t>;
  Words words_at(ModuleRange range, int count) const {
    const std::string bytes = bytes_at(range, 2 * count);
    Words words(count);
    for (std::size_t at = 0; at < bytes.size(); ++at)
      words[at / 2] = words[at / 2] << 8 | static_cast<std::uint8_t>(bytes[at]);
    return words;
  }

  const std::function<ModuleBytes(const ModuleRange&)>& memory_;
  std::vector<ModuleRecord> rows_;
};

}  // namespace

ModuleFigures read_module(const std::function<ModuleBytes(const ModuleRange&)>& memory) {
  try {
    return {ModuleReader(memory).read()};
  } catch (const UnreadableModule& error) {
    return {.refusal = error.what()};
  }
}

}  // namespace fabricmark
