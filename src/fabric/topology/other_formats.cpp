#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "fabric/topology/formats.hpp"

namespace fabricmark {
namespace {

/// The name of a well-known format that has no reader, or null for any other text.
const char* other_format_of(const std::string& text, std::span<const FileLine> lines) {
  const auto has = [&](std::string_view mark) {
    return std::ranges::any_of(
        lines, [&](const FileLine& line) { return line.text.find(mark) != std::string::npos; });
  };
  const auto has_line = [&](std::string_view start) {
    return std::ranges::any_of(
        lines, [&](const FileLine& line) { return trim(line.text).starts_with(start); });
  };
  if (has_line("switchguid=") || has_line("caguid=")) return "the output of ibnetdiscover";
  if (has("==(") && has(")==>")) return "the output of iblinkinfo";
  if (has("\"lldp\"") || has("<lldp") || has_line("LLDP neighbors") || has_line("lldp."))
    return "a list of LLDP neighbours";
  if (has("{") && (has_line("graph") || has_line("digraph") || has_line("strict ")))
    return "a Graphviz graph";
  if (text.find("StartDevice") != std::string::npos && text.find("EndDevice") != std::string::npos)
    return "an NDT cabling plan";
  const auto first = lines.empty() ? "" : trim(lines[0].text);
  if (first.starts_with('{') || first == "[" || first.starts_with("[{")) return "JSON";
  return first.starts_with("<?xml") ? "XML" : nullptr;
}

}  // namespace

void refuse_other_formats(const std::string& path, const std::string& text,
                          std::span<const FileLine> lines) {
  const char* format = other_format_of(text, lines);
  if (format == nullptr) return;
  throw InputError(
      fmt::format("{}: is {}, which fabricmark does not read as a topology; give Slurm's "
                  "topology.conf or topology.yaml, or a CSV with the heading from,port,to,to_port",
                  path, format));
}

}  // namespace fabricmark
