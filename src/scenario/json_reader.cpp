#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "scenario/doca_reader.hpp"
#include "scenario/draft.hpp"
#include "scenario/sweep.hpp"
#include "text/json_accessor.hpp"

namespace fabricmark {
namespace {

using Type = JsonNode::Type;

/// An object's members by key. `keys` are all that it may have, and the first `needed` it must.
StringMap read_fields(const JsonAccessor& object, const Strings& keys, std::size_t needed) {
  StringMap fields;
  for (const auto& [key, at] : object.fields(keys, needed))
    fields[key] = key == "from" || key == "to" ? join(at.scalars(), ",") : at.scalar();
  return fields;
}

/// An entry of `mix` or `flow_list`, as a flag would write it.
std::string read_entry(const Setting& setting, const JsonAccessor& at) {
  if (at.node.type != Type::object) return at.scalar();
  if (setting.kind == Kind::flows) {
    auto fields = read_fields(at, {"from", "to"}, 2);
    return fields["from"] + "->" + fields["to"];
  }
  auto fields = read_fields(at, {"op", "size", "weight", "from"}, 2);
  fields.emplace("weight", "1");
  return fmt::format("{}:{}:{}{}", fields["op"], fields["size"], fields["weight"],
                     fields.contains("from") ? "@" + fields["from"] : "");
}

Assignment read_entry_list(const Setting& setting, const JsonAccessor& list) {
  Strings texts;
  for (const auto& at : list.node.type == Type::list ? list.children() : std::vector{list}) {
    texts.push_back(read_entry(setting, at));
    at_place(at.place(), [&] { return parse_values(setting, {texts.back()}); });
  }
  return make_assignment(setting, texts, list.place());
}

Assignment read_setting(const Setting& setting, const JsonAccessor& at) {
  if (setting.kind == Kind::mix || setting.kind == Kind::flows) return read_entry_list(setting, at);
  if (setting.kind != Kind::mapping) return make_assignment(setting, at.scalars(), at.place());
  if (at.node.type != Type::object) at.refuse(R"(must be an object, such as {"NAME": "value"})");
  Strings pairs;
  std::set<std::string> names;
  for (const auto& pair : at.children()) {
    if (!names.insert(pair.node.key).second) pair.refuse("is given twice; keep one");
    if (pair.node.key.find('=') != std::string::npos) pair.refuse("has = in its name; remove it");
    pairs.push_back(pair.node.key + "=" + pair.scalar());
  }
  return make_assignment(setting, pairs, at.place());
}

void add_setting(SettingLevel& level, const JsonAccessor& at, Scope scope, const Setting& setting) {
  if (!setting.may_stand_at(scope)) {
    at.refuse(setting.field.scope == Scope::run
                  ? "holds for the whole run; move it to the top level"
                  : "is shared by the workloads of a window; move it to the test");
  }
  level.add(read_setting(setting, at));
}

/// Limits at an inner level hold even if an outer one expects nothing.
void add_expectations(SettingLevel& level, const JsonAccessor& object, Scope scope) {
  Strings keys;
  std::map<std::string, const Setting*> by_key;
  for (const auto& setting : settings_table()) {
    for (const auto& key : {setting.name, setting.alias_in_expect}) {
      if (setting.is_expectation && !key.empty()) by_key[keys.emplace_back(key)] = &setting;
    }
  }
  level.add(make_assignment(*find_setting("expect"), {"auto"}, object.place()));
  for (const auto& at : object.members()) {
    const auto key = canonical_key(at.node.key);
    if (!by_key.contains(key))
      at.refuse(fmt::format("unknown key \"{}\"; {}", at.node.key, suggest(key, keys)));
    add_setting(level, at, scope, *by_key[key]);
  }
}

/// Reads a member that is none of the level's `own_keys`, and so must be a setting.
void add_member(SettingLevel& level, const JsonAccessor& at, Scope scope, const Strings& own_keys) {
  const Setting* setting = find_setting(at.node.key);
  if (setting == nullptr) at.refuse(unknown_key(at.node.key, own_keys));
  // An inner description is a comment, and is stored with the scenario's text.
  if (setting->name == "description" && scope != Scope::run) return;
  if (setting->name == "expect" && at.node.type == Type::object)
    return add_expectations(level, at, scope);
  add_setting(level, at, scope, *setting);
}

std::vector<Zip> read_zips(const JsonAccessor& at) {
  const bool nested = !at.node.children.empty() && at.node.children[0].type == Type::list;
  if (!nested) return {{at.scalars(), at.place()}};
  std::vector<Zip> zips;
  for (const auto& group : at.children()) zips.push_back({group.scalars(), group.place()});
  return zips;
}

/// Reads a list of tests or workloads, whose names must tell them apart.
template <class Entry>
std::vector<Entry> read_entries(const JsonAccessor& list, Entry (*read)(const JsonAccessor&)) {
  std::vector<Entry> entries;
  std::set<std::string> names;
  for (const auto& at : list.entries()) {
    const auto& name = entries.emplace_back(read(at)).name;
    if (!name.empty() && !names.insert(name).second) {
      at.refuse(fmt::format("the name \"{}\" is taken by an earlier entry; rename one", name));
    }
  }
  return entries;
}

WorkloadDraft read_workload(const JsonAccessor& object) {
  WorkloadDraft workload;
  for (const auto& at : object.members()) {
    if (canonical_key(at.node.key) == "name") {
      workload.name = at.scalar();
    } else {
      add_member(workload.written, at, Scope::workload, {"name"});
    }
  }
  return workload;
}

/// Returns false if `at` is none of a test's own keys.
bool read_test_key(TestDraft& test, const JsonAccessor& at) {
  const auto key = canonical_key(at.node.key);
  if (key == "name") {
    test.name = at.scalar();
  } else if (key == "workloads") {
    test.workloads = read_entries(at, read_workload);
  } else if (key == "zip") {
    test.zips = read_zips(at);
  } else {
    return false;
  }
  return true;
}

TestDraft read_test(const JsonAccessor& object) {
  TestDraft test;
  test.workloads.resize(1);
  for (const auto& at : object.members()) {
    if (!read_test_key(test, at))
      add_member(test.written, at, Scope::test, {"name", "workloads", "zip"});
  }
  return test;
}

void check_version(const JsonAccessor& at) {
  if (const auto& version = at.scalar(); version != "1" && version != "1.0") {
    at.refuse(fmt::format(
        "this fabricmark reads scenario version 1, not {}; write 1, or upgrade fabricmark",
        version));
  }
}

}  // namespace

Draft read_draft(const std::string& path, const std::string& text) {
  const JsonNode root = parse_json_document(path, path.empty() ? "{}" : text);
  Draft draft;
  const auto members = read_doca_keys(JsonAccessor{root, path, ""}, draft);
  const bool has_tests = std::any_of(members.begin(), members.end(), [](const JsonAccessor& at) {
    return canonical_key(at.node.key) == "tests";
  });
  // Without "tests", the top level is the one test.
  draft.tests.emplace_back().workloads.resize(1);
  for (const auto& at : members) {
    const auto key = canonical_key(at.node.key);
    if (key == "version") {
      check_version(at);
    } else if (key == "tests") {
      if (std::ssize(at.node.children) > most_cases)
        at.refuse(fmt::format("makes more than {} cases; split the scenario", most_cases));
      draft.tests = read_entries(at, read_test);
    } else if (key == "zip") {
      draft.zips = read_zips(at);
    } else if (has_tests && (key == "name" || key == "workloads")) {
      at.refuse(R"(belongs to a test; move it into "tests", or use "description" for a title)");
    } else if (key != "$schema" && !read_test_key(draft.tests[0], at)) {
      add_member(draft.written, at, Scope::run, {"version", "tests", "name", "workloads", "zip"});
    }
  }
  return draft;
}

}  // namespace fabricmark
