#pragma once

// What the ports at the ends of each link counted during a run, and what their modules measured.
// Each record is a table of the result file.

#include "model/endpoint.hpp"

namespace fabricmark {

/// Why a port's counts may be too low. A port with a gap is never called clean.
enum class CounterGap : std::int8_t { none, saturated, reset, unread };
constexpr auto names_of(CounterGap) {
  return std::to_array<std::string_view>({"none", "saturated", "reset", "unread"});
}

/// What one port counted over one stretch of a run. A port's rows add up.
struct PortRecord {
  using Count = std::optional<std::int64_t>;

  std::string switch_name{};
  std::string host{};
  std::string device{};
  std::string port{};
  std::string peer_switch{};
  std::string peer_host{};
  std::string peer_device{};
  std::string peer_port{};
  std::optional<Rank> rank{};
  bool is_infiniband{};
  std::string read_utc{};
  double seconds{};
  CounterGap gap{};
  std::string unread{};
  std::optional<bool> is_up{};
  std::optional<std::int32_t> lanes{};
  std::optional<double> gbps{};
  std::optional<double> first_gbps{};
  std::optional<double> bits{};
  Count tx_bytes{};
  Count tx_packets{};
  Count rx_bytes{};
  Count symbol_errors{};
  Count uncorrectable_blocks{};
  Count bad_packets{};
  Count marked_packets{};
  Count link_downs{};
  Count recoveries{};
  Count integrity_errors{};
  Count corrected_bits{};
  Count corrected_blocks{};
  Count discards{};
  Count transmit_wait{};
  std::string fec_histogram{};
  std::optional<std::int32_t> most_corrected{};
  std::optional<std::int32_t> most_correctable{};

  static constexpr const char* table = "fabric/ports";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = PortRecord;
    return std::tuple{
        column("switch", &R::switch_name, "", "the switch; empty for a NIC's port"),
        column("host", &R::host, "", "a NIC's host, if anything names it"),
        column("device", &R::device, "", "that NIC, or else its GUID"),
        column("port", &R::port, "", "its number or interface; a port's rows add up"),
        column("peer_switch", &R::peer_switch, "", "the switch at the cable's other end"),
        column("peer_host", &R::peer_host, "", "or the host there"),
        column("peer_device", &R::peer_device, "", "and its NIC"),
        column("peer_port", &R::peer_port, "", "the port at that end"),
        column("rank", &R::rank, "", "the NIC at either end, if it is in the run"),
        column("is_infiniband", &R::is_infiniband, "", "the link is InfiniBand"),
        column("read_utc", &R::read_utc, "", "when the row's stretch of the run ended"),
        column("seconds", &R::seconds, "s", "how long the counts were watched"),
        column("gap", &R::gap, "", "why the counts may be too low"),
        column("unread", &R::unread, "", "what could not be read, and why"),
        column("is_up", &R::is_up, "", "1 if the link was up at the end"),
        column("lanes", &R::lanes, "", "its width, when it was last up"),
        column("gbps", &R::gbps, "Gb/s", "its nominal rate, likewise"),
        column("first_gbps", &R::first_gbps, "Gb/s", "its rate at the launch's first reading"),
        column("bits", &R::bits, "", "the bits that reached it, idle ones included"),
        column("tx_bytes", &R::tx_bytes, "B", "what it sent, for any job"),
        column("tx_packets", &R::tx_packets, "", "in so many packets"),
        column("rx_bytes", &R::rx_bytes, "B", "what it received"),
        column("symbol_errors", &R::symbol_errors, "", "wrong symbols that FEC did not correct"),
        column("uncorrectable_blocks", &R::uncorrectable_blocks, "", "FEC blocks that were lost"),
        column("bad_packets", &R::bad_packets, "", "packets that failed their check"),
        column("marked_packets", &R::marked_packets, "",
               "packets that a switch had marked as damaged on an earlier link"),
        column("link_downs", &R::link_downs, "", "how often the link went down"),
        column("recoveries", &R::recoveries, "", "how often it recovered from errors instead"),
        column("integrity_errors", &R::integrity_errors, "",
               "how often the errors passed the port's own limit"),
        column("corrected_bits", &R::corrected_bits, "", "bits or symbols that FEC corrected"),
        column("corrected_blocks", &R::corrected_blocks, "", "FEC blocks that it corrected"),
        column("discards", &R::discards, "", "packets that it could not send; no fault"),
        column("transmit_wait", &R::transmit_wait, "", "ticks that it waited to send; no fault"),
        column("fec_histogram", &R::fec_histogram, "",
               "FEC blocks by their wrong symbols, as in 0=90 1-3=7; empty bins are left out"),
        column("most_corrected", &R::most_corrected, "", "where the highest of those bins begins"),
        column("most_correctable", &R::most_correctable, "", "where the histogram ends")};
  }

  /// These tell of the link's health, and the others only of its load.
  static constexpr std::array error_counts{
      &PortRecord::symbol_errors, &PortRecord::uncorrectable_blocks, &PortRecord::bad_packets,
      &PortRecord::link_downs,    &PortRecord::recoveries,           &PortRecord::integrity_errors};
  static constexpr std::array other_counts{
      &PortRecord::tx_bytes,       &PortRecord::rx_bytes,         &PortRecord::marked_packets,
      &PortRecord::corrected_bits, &PortRecord::corrected_blocks, &PortRecord::discards,
      &PortRecord::transmit_wait,  &PortRecord::tx_packets};
};

/// FEC blocks that had from `low` to `high` wrong symbols.
struct FecBin {
  std::int32_t low{};
  std::int32_t high{};
  std::int64_t blocks{};
};

/// A port at one instant. The counts and `bits` of `port` are the counters' own values.
struct PortSample {
  PortRecord port{};
  /// It is empty if the port's error counters could not be read.
  std::optional<std::int64_t> time_ns{};
  /// An error counter stands at its largest value.
  bool is_saturated{};
  std::vector<FecBin> histogram{};

  static auto members(auto& self) {
    return std::tie(self.port, self.time_ns, self.is_saturated, self.histogram);
  }
};

enum class ModuleQuantity : std::int8_t { rx_power, tx_power, temperature };
constexpr auto names_of(ModuleQuantity) {
  return std::to_array<std::string_view>({"rx_power", "tx_power", "temperature"});
}

/// One figure of a NIC's optical module, with the module's own limits.
struct ModuleRecord {
  Rank rank{};
  std::string port{};
  ModuleQuantity quantity{};
  std::optional<std::int32_t> lane{};
  double value{};
  std::optional<double> low_alarm{};
  std::optional<double> low_warning{};
  std::optional<double> high_warning{};
  std::optional<double> high_alarm{};

  static constexpr const char* table = "fabric/modules";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = ModuleRecord;
    return std::tuple{
        column("rank", &R::rank, "", "the NIC"),
        column("port", &R::port, "", "its interface"),
        column("quantity", &R::quantity, "", "a power is in dBm, a temperature in degrees Celsius"),
        column("lane", &R::lane, "", "from 1; null for the whole module"),
        column("value", &R::value, "", "at the last reading; -40 dBm stands for no light"),
        column("low_alarm", &R::low_alarm, "", "the module's own limit"),
        column("low_warning", &R::low_warning, "", "likewise"),
        column("high_warning", &R::high_warning, "", "likewise"),
        column("high_alarm", &R::high_alarm, "", "likewise")};
  }
};

/// How much the ports' counters have shown.
struct PortCoverage {
  std::int64_t clean{};
  std::int64_t with_errors{};
  std::int64_t with_stray_errors{};
  std::int64_t stray_errors{};
  std::int64_t saturated{};
  std::int64_t reset{};
  std::int64_t unread{};
  std::string why_unread{};
  std::optional<double> seconds{};
  std::optional<double> ber_bound{};
  std::int64_t modules{};

  static constexpr const char* table = "verdicts/ports";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = PortCoverage;
    return std::tuple{
        column("clean", &R::clean, "", "ports that were read throughout and counted no error"),
        column("with_errors", &R::with_errors, "",
               "ports whose errors count against them, or that went down"),
        column("with_stray_errors", &R::with_stray_errors, "",
               "ports with too few errors to show a fault"),
        column("stray_errors", &R::stray_errors, "", "the errors of those ports"),
        column("saturated", &R::saturated, "", "others, with an error counter at its limit"),
        column("reset", &R::reset, "", "others, whose counters were reset meanwhile"),
        column("unread", &R::unread, "", "others, which could not be read throughout"),
        column("why_unread", &R::why_unread, "", "the commonest reason for that"),
        column("seconds", &R::seconds, "s", "the shortest time that a clean port was watched"),
        column("ber_bound", &R::ber_bound, "",
               "every clean port's bit error rate after FEC is under this, at 95% confidence"),
        column("modules", &R::modules, "", "the NICs' modules that were read")};
  }
};

}  // namespace fabricmark
