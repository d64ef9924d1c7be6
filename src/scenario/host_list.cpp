#include "scenario/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <iterator>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "scenario/json_document.hpp"

namespace fabricmark {
namespace {

bool is_address(const std::string& name) {
  return name.find('.') != std::string::npos &&
         name.find_first_not_of("0123456789.") == std::string::npos;
}

std::string without_domain(const std::string& host) {
  return is_address(host) ? host : host.substr(0, host.find('.'));
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

/// Blanks, commas, semicolons and quotes all part words, except inside a range's brackets.
Strings words_of(std::string line) {
  line.erase(std::min({line.find('#'), line.find("//"), line.size()}));
  replace_all(line, "\u00a0", " ");
  replace_all(line, "\ufeff", " ");
  replace_all(line, " =", "=");
  replace_all(line, "= ", "=");
  std::ranges::replace_if(
      line, [](char c) { return std::string_view("\t;\"'").find(c) != std::string::npos; }, ' ');
  std::ranges::replace_if(
      line, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  Strings words;
  for (const auto& piece : split(line, ','))
    std::ranges::move(split(piece, ' '), std::back_inserter(words));
  std::erase(words, "");
  return words;
}

bool is_heading(const Strings& words) {
  static const std::set<std::string> titles{"host", "hosts", "hostname", "hostnames", "host_name",
                                            "name", "node",  "nodes",    "nodename",  "nodelist"};
  return std::ranges::all_of(words, [](std::string word) {
    if (word.ends_with(':')) word.pop_back();
    return titles.contains(lower_case(word));
  });
}

/// A title, a column of racks or an address beside its name would each pass for dead hosts. A file
/// of one line is a list rather than a table, and may mix gpu01 with cpu01.
bool are_of_a_kind(const Strings& names, bool may_mix) {
  const auto first_digit = [](const std::string& name) { return name.find_first_of("0123456789"); };
  const auto stem = [](std::string name) {
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return lower_case(name);
  };
  return std::ranges::all_of(names, [&](const std::string& name) {
    return first_digit(name) != std::string::npos && is_address(name) == is_address(names[0]) &&
           (may_mix || stem(name) == stem(names[0]));
  });
}

/// A launcher's file also counts slots, as `a slots=8` or `a:8`. The NICs decide that here.
Strings hosts_on_line(const Strings& words, bool is_only_line) {
  Strings hosts;
  for (auto word : words) {
    const auto lower = lower_case(word);
    if (lower.starts_with("slots=") || lower.starts_with("max_slots=") ||
        lower.starts_with("max-slots=")) {
      continue;
    }
    if (const auto colon = word.find(':');
        colon != std::string::npos && whole_number(word.substr(colon + 1)))
      word.erase(colon);
    for (auto& name : expand_names(word)) {
      check_host_name(name);
      hosts.push_back(std::move(name));
    }
  }
  if (hosts.size() > 1 && !are_of_a_kind(hosts, is_only_line)) {
    throw InputError(fmt::format(
        "\"{}\" may be more than host names; put one name on each line, or # before a remark",
        join(words, " ")));
  }
  return hosts;
}

bool is_flag(const Scenario& scenario, const std::string& setting) {
  return scenario.places.of(setting).starts_with("--");
}

}  // namespace

void check_host_name(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  if (!name.empty() && std::isalnum(static_cast<unsigned char>(name[0])) != 0 &&
      std::ranges::all_of(name, is_allowed) && !whole_number(name)) {
    return;
  }
  throw InputError(fmt::format(
      "\"{}\" is not a host name; write letters, digits, dots and dashes, like gpu[01-16]", name));
}

Strings parse_host_file(const std::string& path, const std::string& text) {
  auto plain = text;
  replace_all(plain, "\r\n", "\n");
  std::ranges::replace(plain, '\r', '\n');
  std::istringstream lines(plain);
  std::vector<std::pair<int, Strings>> filled;
  int count = 0;
  for (std::string line; std::getline(lines, line);) {
    ++count;
    if (auto words = words_of(line); !words.empty()) filled.emplace_back(count, std::move(words));
  }
  Strings hosts;
  std::set<std::string> seen;
  for (const auto& line : filled) {
    const auto place = fmt::format("{}:{}", path, line.first);
    if (hosts.empty() && is_heading(line.second)) continue;
    // Schedulers write a host once for each of its slots.
    for (auto& host :
         at_place(place, [&] { return hosts_on_line(line.second, filled.size() == 1); })) {
      if (seen.insert(lower_case(host)).second) hosts.push_back(std::move(host));
    }
    if (std::ssize(hosts) > most_names)
      throw InputError(fmt::format("{}: makes more than {} hosts; list fewer", place, most_names));
  }
  if (hosts.empty()) throw InputError(path + ": names no host; write one on each line");
  return hosts;
}

ScenarioSource with_flag(ScenarioSource source, const std::string& name,
                         const std::optional<std::string>& text) {
  std::erase_if(source.flags, [&](const FlagValue& flag) {
    const auto key = flag.name == "set" ? flag.text.substr(0, flag.text.find('=')) : flag.name;
    return find_setting(key) == find_setting(name);
  });
  if (text) source.flags.push_back({name, *text});
  return source;
}

ScenarioSource with_hosts(const ScenarioSource& source, const Strings& hosts) {
  return with_flag(with_flag(source, "host_file", std::nullopt), "hosts", fold_in_order(hosts));
}

ScenarioSource with_host_file_read(const ScenarioSource& source) {
  const Scenario scenario = load_scenario(source);
  const auto& path = scenario.run.host_file;
  if (path.empty()) return source;
  const auto place = scenario.places.of("host_file");
  if (!scenario.run.hosts.empty() && is_flag(scenario, "hosts") == is_flag(scenario, "host_file"))
    throw InputError(fmt::format("{}: {} names hosts too; keep one of them", place,
                                 scenario.places.of("hosts")));
  if (is_flag(scenario, "hosts")) return source;
  return with_hosts(
      source,
      parse_host_file(path, at_place(place, [&] { return read_text_file(path, "host file"); })));
}

std::string fold_in_order(const Strings& names) {
  auto folded = fold_names(names);
  return names.empty() || expand_names(folded) == names ? folded : join(names, ",");
}

HostSet::HostSet(const Strings& hosts) {
  for (const auto& host : hosts) {
    whole_.insert(lower_case(host));
    shortened_.insert(without_domain(lower_case(host)));
  }
}

bool HostSet::contains(const std::string& host) const {
  const auto name = lower_case(host);
  return whole_.contains(name) || shortened_.contains(name) ||
         whole_.contains(without_domain(name));
}

Strings HostSet::among(const Strings& hosts) const {
  auto found = hosts;
  std::erase_if(found, [this](const std::string& host) { return !contains(host); });
  return found;
}

Strings HostSet::missing_of(const Strings& hosts) const {
  auto missing = hosts;
  std::erase_if(missing, [this](const std::string& host) { return contains(host); });
  return missing;
}

}  // namespace fabricmark
