#include <fmt/core.h>

#include "base/error.hpp"
#include "base/ip_address.hpp"
#include "fabric/topology/formats.hpp"

namespace fabricmark {
namespace {

/// Writes an address as a trace would print it.
std::string plain_address(const std::string& text) {
  if (text.empty()) return "";
  if (text.find('/') != std::string::npos) return parse_subnet(text).base.text();
  if (const auto address = parse_address(text)) return address->text();
  throw InputError(fmt::format(
      "\"{}\" is not an IP address; write it like 192.0.2.1 or 2001:db8::1/127, or leave it empty",
      text));
}

/// `fields` are its name, port and address. A name keeps the letter case of its first mention.
CableEnd read_cable_end(std::span<const std::string> fields, const char* column,
                        StringMap& spellings) {
  if (fields[0].empty()) {
    throw InputError(fmt::format(
        "has nothing under \"{}\"; name both ends of the cable, or remove the line", column));
  }
  return {spellings.emplace(lower_case(fields[0]), fields[0]).first->second, fields[1],
          plain_address(fields[2])};
}

}  // namespace

std::optional<Cables> read_cable_table(std::span<const FileLine> lines) {
  const auto rows = rows_below_heading(
      lines, {{{"from", "from device", "source", "source device", "src", "src device"}, true},
              {{"from port", "source port", "src port", "port"}, true},
              {{"from address", "source address", "src address", "address"}},
              {{"to", "to device", "destination", "destination device", "dst", "dst device"}, true},
              {{"to port", "destination port", "dst port"}, true},
              {{"to address", "destination address", "dst address"}}});
  if (!rows) return std::nullopt;
  Cables cables;
  StringMap spellings;
  for (const TableRow& row : *rows) {
    at_place(row.place, [&] {
      const CableEnd from = read_cable_end(std::span(row.fields).first(3), "from", spellings);
      cables.add(from, read_cable_end(std::span(row.fields).last(3), "to", spellings));
    });
  }
  return cables;
}

}  // namespace fabricmark
