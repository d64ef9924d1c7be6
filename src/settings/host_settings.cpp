#include "settings/host_settings.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "base/rate.hpp"
#include "model/scenario.hpp"
#include "settings/field.hpp"
#include "settings/settings_record.hpp"

namespace fabricmark {
namespace {

constexpr int highest_node = 1023;
constexpr int highest_core = 65535;

std::string without_placement(const Case& each) {
  WindowSettings window = each.window;
  window.numa = window.src_numa = window.dst_numa = "";
  std::string identity = std::to_string(each.test_number);
  for (const auto& workload : each.workloads)
    identity += settings_record(window, workload.settings);
  return identity;
}

bool is_same_placement(const WindowSettings& a, const WindowSettings& b) {
  return std::tie(a.numa, a.src_numa, a.dst_numa) == std::tie(b.numa, b.src_numa, b.dst_numa);
}

}  // namespace

std::vector<Setting> link_settings() {
  return {
      {.name = "link_rate",
       .field = field<&RunSettings::link_rate>(),
       .kind = Kind::rate,
       .is_expectation = true,
       .help = "The rate that every link must have, such as 400Gbps, and the expected ceiling's. "
               "Default: the commonest on its rail, and none for a virtual device."},
      {.name = "link_mtu",
       .field = field<&RunSettings::link_mtu>(),
       .kind = Kind::bytes,
       .fallback = "auto",
       .least = 256,
       .most = 65536,
       .is_expectation = true,
       .help = "The MTU that every link must have: an interface's, such as 9000, or an RDMA "
               "port's, such as 4096; auto is the commonest on its rail."},
  };
}

std::vector<Setting> counter_settings() {
  return {
      {.name = "counters",
       .field = field<&WindowSettings::counters>(),
       .kind = Kind::flag,
       .fallback = "true",
       .help = "Read the NICs' counters around each window, and fail a case whose bytes they did "
               "not count."},
      {.name = "counter_interval",
       .field = field<&WindowSettings::counter_interval>(),
       .kind = Kind::duration,
       .fallback = "1s",
       .most = 3600 * second,
       .help = "How often the main thread also reads them while traffic runs; 0 is never."},
  };
}

std::vector<Setting> placement_settings() {
  return {
      {.name = "cores",
       .field = field<&WindowSettings::cores>(),
       .kind = Kind::cores,
       .help = "The cores that a host's ranks divide, as taskset lists them: 0-3,8-15:2. Buffers "
               "go to their node. Default: those of the node that numa chooses."},
      {.name = "numa",
       .field = field<&WindowSettings::numa>(),
       .kind = Kind::node,
       .fallback = "auto",
       .help = "The NUMA node of workers and buffers: auto is the NIC's, far the most distant, and "
               "off leaves both to the launcher and the kernel."},
      {.name = "src_numa",
       .field = field<&WindowSettings::src_numa>(),
       .kind = Kind::node,
       .help = "The same for the endpoints that initiate flows. Default: numa."},
      {.name = "dst_numa",
       .field = field<&WindowSettings::dst_numa>(),
       .kind = Kind::node,
       .help = "The same for their targets. Default: numa."},
  };
}

std::string parse_numa(std::string_view text) {
  auto word = lower_case(text);
  if (word == "auto" || word == "off" || word == "far") return word;
  const auto node = whole_number(word);
  if (node && *node <= highest_node) return std::to_string(*node);
  throw InputError(
      fmt::format("\"{}\" is not a placement; write auto, off, far or a NUMA node from 0 to {}",
                  text, highest_node));
}

std::vector<int> parse_cores(std::string_view text) {
  std::vector<int> cores;
  for (const auto& item : split(text, ',')) {
    const auto colon = item.find(':');
    const auto range = item.substr(0, colon);
    const auto first = whole_number(range.substr(0, range.find('-')));
    const auto last = whole_number(range.substr(range.find('-') + 1));
    const auto step = whole_number(colon == std::string::npos ? "1" : item.substr(colon + 1));
    if (!first || !last || !step || *first > *last || *last > highest_core || *step < 1 ||
        *step > highest_core) {
      throw InputError(
          fmt::format("\"{}\" is not a list of cores; write it like 0-3,8-15:2", text));
    }
    for (auto core = *first; core <= *last; core += *step) cores.push_back(static_cast<int>(core));
  }
  return expand_numbers(fold_numbers(cores));
}

std::optional<double> stated_link_gbps(const Scenario& scenario) {
  const auto& text = scenario.run.link_rate;
  if (text.empty()) return std::nullopt;
  const auto rate = parse_rate(text);
  if (rate && rate->in_bits) return rate->per_second / 1e9;
  throw InputError(fmt::format("{}: {} is not the rate of a link; write it like 400Gbps",
                               scenario.origins.of("link_rate"), text));
}

void check_placement(const WindowSettings& window, const SettingOrigins& origins) {
  if (window.cores.empty()) return;
  for (const auto& [name, value] : {std::pair("numa", window.numa),
                                    {"src_numa", window.src_numa},
                                    {"dst_numa", window.dst_numa}}) {
    if (value.empty() || value == "auto") continue;
    throw InputError(
        fmt::format("{}: {} cannot hold beside {}, which says where to run too; keep one of them",
                    origins.of(name), value, origins.of("cores")));
  }
}

void find_comparisons(std::vector<Case>& cases) {
  for (std::size_t id = 1; id < cases.size(); ++id) {
    Case& before = cases[id - 1];
    if (before.is_soak() || is_same_placement(before.window, cases[id].window) ||
        without_placement(before) != without_placement(cases[id])) {
      continue;
    }
    if (!before.comparison) before.comparison = static_cast<std::int32_t>(id - 1);
    cases[id].comparison = before.comparison;
  }
}

}  // namespace fabricmark
