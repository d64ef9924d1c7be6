#pragma once

// Prometheus's text format, for gauges.

#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace fabricmark {

struct Gauge {
  std::string_view name;
  std::string_view help;
};

class MetricLabels {
 public:
  /// Any bytes are allowed. They are spelt out as on a terminal, and different values stay so.
  MetricLabels with(std::string_view name, std::string_view value) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

class Metrics {
 public:
  /// A value that is missing or not finite gives no series. A series keeps its first value.
  void add(const Gauge& gauge, const MetricLabels& labels, std::optional<double> value);
  bool has(const Gauge& gauge, const MetricLabels& labels) const;
  void print(std::FILE* out) const;

 private:
  struct Family {
    std::string_view help;
    std::map<std::string, double> series{};
  };

  std::map<std::string_view, Family> families_;
};

}  // namespace fabricmark
