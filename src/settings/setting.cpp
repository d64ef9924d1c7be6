#include "settings/setting.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ip_address.hpp"
#include "base/port_range.hpp"
#include "base/ranges.hpp"
#include "base/rate.hpp"
#include "base/units.hpp"
#include "patterns/pattern.hpp"
#include "patterns/selection.hpp"
#include "settings/gpu_settings.hpp"
#include "settings/host_settings.hpp"
#include "settings/verdict_settings.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// Text that was pasted from a web page has no-break spaces, as in 64 KiB.
std::string with_plain_spaces(std::string_view text) {
  std::string plain(text);
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    for (auto at = plain.find(space); at != std::string::npos; at = plain.find(space, at))
      plain.replace(at, space.size(), space.size(), ' ');
  }
  return plain;
}

bool parse_flag(std::string_view text) {
  const auto word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw InputError(fmt::format("\"{}\" is neither true nor false; write one of those", text));
}

std::string parse_choice(const Setting& setting, std::string_view text) {
  auto word = canonical_key(text);
  if (std::find(setting.choices.begin(), setting.choices.end(), word) == setting.choices.end()) {
    throw InputError(
        fmt::format("unknown {} \"{}\"; {}", setting.name, text, suggest(word, setting.choices)));
  }
  return word;
}

std::int64_t parse_number(const Setting& setting, std::string_view text) {
  const auto number = setting.kind == Kind::bytes      ? parse_bytes(text)
                      : setting.kind == Kind::duration ? parse_duration(text)
                                                       : parse_count(text);
  if (number < setting.least || number > setting.most) {
    throw InputError(fmt::format("{} is out of range; choose from {} to {}", trim(text),
                                 format_value(setting, setting.least),
                                 format_value(setting, setting.most)));
  }
  const auto& listed = setting.choices;
  if (!listed.empty() &&
      std::find(listed.begin(), listed.end(), std::to_string(number)) == listed.end()) {
    throw InputError(fmt::format("{} is not possible; choose from {}", trim(text), join(listed)));
  }
  return number;
}

std::vector<Value> parse_numbers(const Setting& setting, std::string_view text) {
  if (setting.allows_auto() && lower_case(text) == "auto") return {Value{}};
  const auto dots = text.find("..");
  if (dots == std::string_view::npos) return {parse_number(setting, text)};
  const auto first = parse_number(setting, text.substr(0, dots));
  const auto last = parse_number(setting, text.substr(dots + 2));
  if (first <= 0 || first > last) {
    throw InputError(fmt::format(
        "\"{}\" cannot be reached by doubling; start above 0 and below the end, or write a list",
        text));
  }
  std::vector<Value> values;
  for (auto number = first; number < last; number *= 2) values.emplace_back(number);
  values.emplace_back(last);
  return values;
}

std::string parse_rate_setting(std::string_view text) {
  if (text.empty()) throw InputError("is empty; write it like 25Gbps, 10kops or unpaced");
  return format_rate(parse_rate(text));
}

StringMap parse_pair(std::string_view text) {
  const auto equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw InputError(fmt::format("\"{}\" is not a pair; write NAME=VALUE", text));
  }
  return {{std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))}};
}

}  // namespace

std::string flag_of(const std::string& key) {
  auto dashed = "--" + key;
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  return dashed;
}

const Setting* find_setting(std::string_view key) {
  const auto name = canonical_key(key);
  for (const auto& setting : settings_table()) {
    const auto& aliases = setting.aliases;
    if (setting.name == name || std::find(aliases.begin(), aliases.end(), name) != aliases.end()) {
      return &setting;
    }
  }
  return nullptr;
}

Strings setting_names() {
  Strings names;
  for (const auto& setting : settings_table()) names.push_back(setting.name);
  return names;
}

bool has_effect(const Setting& setting, const AllSettings& all) {
  const WorkloadSettings& workload = all.workload;
  const PatternKind& pattern = pattern_kind(workload.pattern.name);
  const TransportInfo& transport = transport_info(workload.transport);
  if (is_idle_on_gpus(setting, workload)) return false;
  switch (setting.needs) {
    case Precondition::root:
      return follows_pattern(workload) ? pattern.has_root : has_root(workload.op);
    case Precondition::senders: return pattern.has_senders;
    case Precondition::rounds: return pattern.count_rounds != nullptr;
    case Precondition::list: return pattern.has_list;
    case Precondition::no_mix: return workload.mix.empty() || !has_flows(workload.transport);
    case Precondition::gpu_memory:
      return transport.takes_gpu_memory && uses_memory(workload, Memory::gpu);
    case Precondition::groups: return !follows_pattern(workload);
    case Precondition::copies: return transport.traffic == Traffic::copies;
    case Precondition::pace: return is_paced(workload) || !workload.load.search_loss.empty();
    case Precondition::pairs: return pattern.has_schedule;
    case Precondition::bandwidth: return workload.measure == Measure::bandwidth;
    case Precondition::timed:
      return workload.measure != Measure::bandwidth || workload.load.lockstep;
    case Precondition::validated: return workload.validate;
    case Precondition::victim: return workload.victim;
    case Precondition::sockets: return transport.tuning.sockets;
    case Precondition::tcp: return transport.tuning.congestion_control;
    case Precondition::udp: return transport.tuning.offload;
    case Precondition::duration: return !all.window.iterations;
    case Precondition::verbs: return transport.tuning.queue_pairs;
    case Precondition::rc: return transport.tuning.retries;
    case Precondition::lossy: return transport.is_lossy();
    case Precondition::queue: return !transport.is_stream() || !is_plain(all.window, workload);
    case Precondition::nothing: break;
  }
  return true;
}

std::string why_idle(const Setting& setting) {
  switch (setting.needs) {
    case Precondition::root:
      return ", since only many_to_one and one_to_many use it, and broadcast, reduce and gather; "
             "remove it, or change the pattern";
    case Precondition::senders:
      return ", since only many_to_one uses it; remove it, or change the pattern";
    case Precondition::rounds:
      return ", since only pairs, permutation and random_ring use it; remove it, or use repeat";
    case Precondition::list:
      return ", since only the explicit pattern uses it; set pattern to explicit";
    case Precondition::no_mix: return " beside mix; remove one of them";
    case Precondition::pace: return " without a rate; set rate or total_rate, or remove it";
    case Precondition::pairs:
      return ", since only pairs has one; remove it, or set pattern to pairs";
    case Precondition::bandwidth: return ", since no workload measures bandwidth; remove it";
    case Precondition::timed:
      return ", since nothing is timed; set measure to latency, or remove it";
    case Precondition::validated: return " without validate; set that, or remove it";
    case Precondition::victim:
      return ", since no workload is a victim; set victim on one, or remove it";
    case Precondition::gpu_memory:
      return " without GPU memory over verbs; set memory to gpu, or remove it";
    case Precondition::groups: return ", since only collectives and gpu_copy use it; remove it";
    case Precondition::copies: return ", since only transport gpu_copy uses it; remove it";
    case Precondition::nothing: return " on this operation over nccl or gpu_copy; remove it";
    case Precondition::duration: return " beside iterations";
    case Precondition::sockets: return " over verbs";
    case Precondition::tcp: return " outside TCP";
    case Precondition::udp: return " outside UDP";
    case Precondition::rc: return " over TCP, UDP, UC or UD";
    case Precondition::lossy: return " on a reliable transport";
    case Precondition::verbs: return " over TCP or UDP, nccl or gpu_copy";
    default: return " over TCP";
  }
}

std::vector<Value> parse_values(const Setting& setting, std::string_view text) {
  const auto spaced = with_plain_spaces(text);
  const auto body = trim(spaced);
  if (setting.is_figure()) return {parse_figure(setting.kind, body)};
  switch (setting.kind) {
    case Kind::flag:
      return {setting.allows_auto() && lower_case(body) == "auto" ? Value() : parse_flag(body)};
    case Kind::rate: return {parse_rate_setting(body)};
    case Kind::share: return {fmt::format("{:.10g}%", 100 * parse_share(body))};
    case Kind::mix: return {Strings{format_mix_entry(parse_mix_entry(body))}};
    case Kind::flows: split_flow(body); return {Strings{std::string(body)}};
    case Kind::choice: return {parse_choice(setting, body)};
    case Kind::node: return {parse_numa(body)};
    case Kind::cores: parse_cores(body); return {split(body, ',')};
    case Kind::text: return {std::string(text)};
    case Kind::subnet: parse_subnet(body); return {std::string(body)};
    case Kind::ports: parse_port_range(body); return {std::string(body)};
    case Kind::names: return {expand_names(body)};
    case Kind::mapping: return {parse_pair(text)};
    case Kind::endpoint: count_names(body); return {std::string(body)};
    case Kind::endpoints: count_names(body); return {split(body, ',')};
    default: return parse_numbers(setting, body);
  }
}

std::string format_value(const Setting& setting, const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* figure = std::get_if<double>(&value)) {
    return setting.kind == Kind::percent ? fmt::format("{:.10g}%", 100 * *figure)
                                         : fmt::format("{:.10g}", *figure);
  }
  if (const auto* names = std::get_if<Strings>(&value)) return join(*names, ",");
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    if (setting.kind == Kind::bytes) return format_bytes(*number);
    return setting.kind == Kind::duration ? format_duration(*number) : std::to_string(*number);
  }
  if (const auto* map = std::get_if<StringMap>(&value)) {
    Strings pairs;
    for (const auto& [name, text] : *map) pairs.push_back(fmt::format("{}={}", name, text));
    return join(pairs);
  }
  return setting.is_figure() ? "" : "auto";
}

AllSettings default_settings() {
  AllSettings all;
  for (const auto& setting : settings_table()) {
    if (!setting.fallback.empty())
      setting.field.set(all, parse_values(setting, setting.fallback)[0]);
  }
  return all;
}

}  // namespace fabricmark
