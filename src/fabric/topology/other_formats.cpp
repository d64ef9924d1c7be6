#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "fabric/topology/formats.hpp"

namespace fabricmark {

void refuse_other_formats(const std::string& path, std::span<const FileLine> lines) {
  const auto has_line = [&](std::string_view start) {
    return std::ranges::any_of(
        lines, [&](const FileLine& line) { return trim(line.text).starts_with(start); });
  };
  if (has_line("<lldp") || has_line("LLDP neighbors") || has_line("lldp.")) {
    throw InputError(path +
                     ": lists LLDP neighbours in a form that fabricmark does not read; save them "
                     "with `lldpctl -f json`");
  }
  const auto first = lines.empty() ? "" : trim(lines[0].text);
  const bool is_json = first.starts_with('{') || first == "[" || first.starts_with("[{");
  if (!is_json && !first.starts_with("<?xml")) return;
  throw InputError(fmt::format(
      "{}: is {}, but no topology; give the output of ibnetdiscover, iblinkinfo or `lldpctl -f "
      "json`, Slurm's topology, a Graphviz plan, or a CSV with the heading from,port,to,to_port",
      lines[0].place, is_json ? "JSON" : "XML"));
}

}  // namespace fabricmark
