#include "signoff/prometheus_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/printable.hpp"
#include "base/text.hpp"

namespace fabricmark {

MetricLabels MetricLabels::with(std::string_view name, std::string_view value) const {
  const auto doubled = [](std::string_view text) { return replaced(text, "\\", "\\\\"); };
  // The first doubling tells a backslash from what `printable` spells. The second is the format's.
  const std::string quoted = replaced(doubled(printable(doubled(value))), "\"", "\\\"");
  MetricLabels more;
  more.text_ = fmt::format("{}{}{}=\"{}\"", text_, text_.empty() ? "" : ",", name, quoted);
  return more;
}

void Metrics::add(const Gauge& gauge, const MetricLabels& labels, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return;
  Family& family = families_.try_emplace(gauge.name, Family{gauge.help}).first->second;
  family.series.emplace(labels.text(), *value);
}

bool Metrics::has(const Gauge& gauge, const MetricLabels& labels) const {
  const auto family = families_.find(gauge.name);
  return family != families_.end() && family->second.series.contains(labels.text());
}

void Metrics::print(std::FILE* out) const {
  for (const auto& [name, family] : families_) {
    fmt::print(out, "# HELP {0} {1}\n# TYPE {0} gauge\n", name, family.help);
    for (const auto& [labels, value] : family.series)
      fmt::print(out, "{}{} {:.12g}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }
}

}  // namespace fabricmark
