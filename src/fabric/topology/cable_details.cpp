#include "fabric/topology/cable_details.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/error.hpp"
#include "base/ip_address.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

std::string detail_of(const StringMap& details, const std::string& key) {
  const auto found = details.find(key);
  return found != details.end() ? found->second : "";
}

/// Writes an address as a trace would print it.
std::string plain_address(const std::string& text) {
  if (text.empty()) return "";
  if (text.find('/') != std::string::npos) return parse_subnet(text).base.text();
  if (const auto address = parse_address(text)) return address->text();
  throw InputError(fmt::format(
      "\"{}\" is not an IP address; write it like 192.0.2.1 or 2001:db8::1/127, or leave it empty",
      text));
}

/// Takes the roles of Cumulus's graphs and of P2P sheets, and NetBox's types of termination.
EndKind stated_kind(const std::string& type) {
  static const Strings others{"oob",
                              "management",
                              "mgmt",
                              "patch",
                              "pdu",
                              "frontport",
                              "rearport",
                              "powerport",
                              "powerfeed",
                              "poweroutlet",
                              "consoleport",
                              "consoleserverport",
                              "circuittermination"};
  static const Strings switches{"switch", "leaf", "spine",  "superspine", "tor",
                                "core",   "exit", "border", "router"};
  static const Strings hosts{"host", "server", "hca", "nic", "compute", "gpu"};
  if (has_word(type, others)) return EndKind::other;
  if (has_word(type, switches)) return EndKind::fabric_switch;
  return has_word(type, hosts) ? EndKind::host : EndKind::unknown;
}

std::optional<std::int32_t> small_number(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  const auto number = whole_number(text);
  if (!number || *number > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  return static_cast<std::int32_t>(*number);
}

std::optional<std::int32_t> lanes_in(const std::string& text) {
  const auto lanes = small_number(trim(replaced(lower_case(text), "x", "")));
  return lanes >= 1 && lanes <= 16 ? lanes : std::nullopt;
}

/// A bare number counts Gb/s, unless it is one that only Mb/s would give, as 200000 in an NDT.
std::optional<double> gbps_in(const std::string& written) {
  const auto text = replaced(replaced(written, ",000", "000"), " 000", "000");
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || !(number > 0 && number < 1e7)) return std::nullopt;
  const auto unit = lower_case(trim({rest, end}));
  if (unit.starts_with('m') || (unit.empty() && (number == 1000 || number >= 10000)))
    return number / 1000;
  return unit.empty() || unit.starts_with('g') ? std::optional(number) : std::nullopt;
}

/// Reads HDR, 4xHDR, HDR100, 400G, 200 Gb/s or 200000.
std::optional<LinkRate> rate_in(const std::string& text) {
  std::string name;
  for (const char c : text) {
    if (c != ' ') name += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  std::optional<std::int32_t> lanes;
  if (const auto x = name.find('X'); x != std::string::npos && lanes_in(name.substr(0, x))) {
    lanes = lanes_in(name.substr(0, x));
    name.erase(0, x + 1);
  }
  if (name == "HDR100" || name == "NDR200") return LinkRate{2, name.substr(0, 3)};
  if (lane_gbps(name)) return LinkRate{lanes, name};
  const auto gbps = gbps_in(text);
  return gbps ? std::optional(LinkRate{.gbps = gbps}) : std::nullopt;
}

std::optional<Routing> routing_in(const std::string& text) {
  const auto names = names_of(Routing());
  const auto* const found = std::ranges::find(names, text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Routing>(found - names.begin());
}

template <class T>
std::string detail_text(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

StringMap known_details(StringMap details) {
  std::erase_if(details, [](const auto& detail) { return detail.second.empty(); });
  return details;
}

/// InfiniBand's tools name an adapter by its host and device, and number its ports.
void split_adapter_name(CableEnd& end) {
  const auto blank = end.name.rfind(' ');
  if (blank == std::string::npos || end.is_switch() || end.adapter_port) return;
  auto device = end.name.substr(blank + 1);
  const auto number = small_number(end.port);
  if (!is_named_like_nic(device) || (!number && !end.port.empty())) return;
  end.name = std::string(trim(end.name.substr(0, blank)));
  end.port = number > 1 ? fmt::format("{}:{}", device, *number) : device;
  end.adapter_port = number;
  if (end.kind == EndKind::unknown) end.kind = EndKind::host;
}

}  // namespace

const std::vector<Strings>& keys_of_ends() {
  static const std::vector<Strings> keys{
      {"address"},           {"type", "role", "function", "kind"},
      {"guid", "port guid"}, {"mac", "mac address"},
      {"lldp_id"},           {"lid"},
      {"adapter_port"},      {"port_count"},
      {"ib_subnet"},         {"routing"},
      {"heard_only"},        {"description"}};
  return keys;
}

const std::vector<Strings>& keys_of_cables() {
  static const std::vector<Strings> keys{{"width", "lanes", "link width"},
                                         {"speed", "link speed"},
                                         {"gbps"},
                                         {"enabled_width"},
                                         {"enabled_speed"},
                                         {"shares_ports"},
                                         {"traced"}};
  return keys;
}

StringMap details_of(const CableEnd& end) {
  const auto routing = names_of(Routing())[static_cast<std::size_t>(end.routing)];
  return known_details({{"address", end.address},
                        {"type", end.is_host() ? "host" : "switch"},
                        {is_guid(end.id) ? "guid" : "lldp_id", end.id},
                        {"mac", end.mac},
                        {"lid", detail_text(end.lid)},
                        {"adapter_port", detail_text(end.adapter_port)},
                        {"port_count", detail_text(end.port_count)},
                        {"ib_subnet", detail_text(end.subnet)},
                        {"routing", end.routing == Routing::unknown ? "" : std::string(routing)},
                        {"heard_only", end.is_heard_only ? "yes" : ""},
                        {"description", end.description}});
}

StringMap details_of(const ListedCable& cable) {
  return known_details({{"width", detail_text(cable.rate.lanes)},
                        {"speed", cable.rate.speed},
                        {"gbps", detail_text(cable.rate.gbps)},
                        {"enabled_width", detail_text(cable.rate.enabled_lanes)},
                        {"enabled_speed", cable.rate.enabled_speed},
                        {"shares_ports", cable.shares_ports ? "yes" : ""},
                        {"traced", cable.traced ? "yes" : ""}});
}

template <class Parse>
auto DetailReader::read(const StringMap& details, const std::string& key, const std::string& place,
                        const Parse& parse) {
  const auto text = detail_of(details, key);
  auto value = parse(text);
  if (!value && !text.empty() && !complaints_.contains(key)) {
    complaints_[key] =
        fmt::format("{}: \"{}\" is no {}, and is ignored, as are any like it", place, text, key);
  }
  return value;
}

CableEnd DetailReader::read_end(const std::string& name, const std::string& port,
                                const StringMap& details, const std::string& place) {
  const auto id = [&](const char* key) { return read(details, key, place, hardware_id); };
  const auto number = [&](const char* key) { return read(details, key, place, small_number); };
  CableEnd end{.name = name,
               .port = plain_port(port),
               .kind = stated_kind(detail_of(details, "type")),
               .address = plain_address(detail_of(details, "address")),
               .id = id("guid").value_or(detail_of(details, "lldp_id")),
               .mac = id("mac").value_or(""),
               .description = detail_of(details, "description"),
               .lid = number("lid"),
               .adapter_port = number("adapter_port"),
               .port_count = number("port_count"),
               .subnet = number("ib_subnet"),
               .routing = read(details, "routing", place, routing_in).value_or(Routing::unknown),
               .is_heard_only = detail_of(details, "heard_only") == "yes"};
  split_adapter_name(end);
  return end;
}

ListedCable DetailReader::read_cable(CableEnd one, CableEnd other, const StringMap& details,
                                     const std::string& place) {
  LinkRate rate = read(details, "speed", place, rate_in).value_or(LinkRate());
  if (const auto lanes = read(details, "width", place, lanes_in)) rate.lanes = lanes;
  if (rate.lanes && !rate.speed.empty()) rate = infiniband_rate(*rate.lanes, rate.speed);
  if (const auto gbps = read(details, "gbps", place, gbps_in)) rate.gbps = gbps;
  rate.enabled_lanes = read(details, "enabled_width", place, lanes_in);
  rate.enabled_speed = read(details, "enabled_speed", place, rate_in).value_or(LinkRate()).speed;
  return {std::move(one),
          std::move(other),
          place,
          rate,
          detail_of(details, "shares_ports") == "yes",
          detail_of(details, "traced") == "yes"};
}

void DetailReader::add_notes(Strings& notes) const {
  for (const auto& [key, complaint] : complaints_) notes.push_back(complaint);
}

}  // namespace fabricmark
