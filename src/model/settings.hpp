#pragma once

// The settings as the program uses them. Names, defaults, bounds and help are in
// scenario/settings_table.cpp. An empty optional is `auto`.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace fabricmark {

enum class Transport : std::int8_t { automatic, rc, tcp };
constexpr auto names_of(Transport) {
  return std::to_array<std::string_view>({"auto", "rc", "tcp"});
}

enum class Operation : std::int8_t { write, read, send };
constexpr auto names_of(Operation) {
  return std::to_array<std::string_view>({"write", "read", "send"});
}

enum class Rails : std::int8_t { automatic, same, all };
constexpr auto names_of(Rails) { return std::to_array<std::string_view>({"auto", "same", "all"}); }

enum class ProgressStyle : std::int8_t { automatic, bar, lines, off };
constexpr auto names_of(ProgressStyle) {
  return std::to_array<std::string_view>({"auto", "bar", "lines", "off"});
}

using StringMap = std::map<std::string, std::string>;

/// For each setting that the user gave, where: "ring.json:4: tests[0].size", or "--size".
class Places {
 public:
  void note(const std::string& setting, const std::string& place) { places_[setting] = place; }
  bool given(const std::string& setting) const { return places_.contains(setting); }
  std::string of(const std::string& setting) const {
    return given(setting) ? places_.at(setting) : setting;
  }

 private:
  StringMap places_;
};

struct RunSettings {
  Strings hosts;
  Strings devices;
  std::string output;
  bool force{};
  std::string description;
  StringMap labels;
  StringMap env;
  ProgressStyle progress{};
  Nanos rank_timeout{};
};

struct WindowSettings {
  Nanos duration{};
  Nanos warmup{};
  Nanos cooldown{};
  Nanos interval{};
  std::int64_t repeat{};
  Nanos flow_timeout{};
  std::int64_t flow_samples{};
};

struct WorkloadSettings {
  std::string pattern;
  bool bidirectional{};
  Rails rails{};
  std::string root;
  Strings from;
  Strings to;
  std::optional<std::int64_t> senders;

  Transport transport{};
  Operation op{};
  std::int64_t size{};
  std::optional<std::int64_t> qps;
  std::int64_t threads{};
  std::optional<std::int64_t> depth;
  std::optional<std::int64_t> batch;

  std::optional<std::int64_t> inline_size;
  bool relaxed_ordering{};
  std::optional<std::int64_t> mtu;
  std::optional<std::int64_t> gid_index;
  std::string gid_subnet;
  std::optional<std::int64_t> pkey;
  std::int64_t service_level{};
  std::optional<std::int64_t> traffic_class;
  std::int64_t qp_timeout{};
};

struct Workload {
  std::string name;
  WorkloadSettings settings;
  Places places;
};

/// One point of a test's sweep.
struct Case {
  std::string test;
  std::string name;
  WindowSettings window;
  std::vector<Workload> workloads;
};

struct Scenario {
  RunSettings run;
  Places places;
  std::vector<Case> cases;
  Strings warnings;
};

}  // namespace fabricmark
