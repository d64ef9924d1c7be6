#include "scenario/doca_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <iterator>
#include "base/error.hpp"
#include "base/ranges.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/doca_words.hpp"

namespace fabricmark {
namespace {

/// Keys that differ from ours only in name. Duration and iterations do not even do that.
const Glossary renamed_keys{
    {"msgSize", "size"},          {"warmupTime", "warmup"},       {"txDepth", "depth"},
    {"rxDepth", "receive_depth"}, {"dataValidation", "validate"}, {"useEce", "ece"},
    {"iterationSync", "lockstep"}};

Strings doca_keys() {
  Strings keys{"testNodes", "trafficPattern",          "trafficDirection", "verb",
               "metric",    "mpiTcpNetworkInterfaces", "num_processes"};
  for (const auto& [theirs, ours] : renamed_keys) keys.push_back(theirs);
  return keys;
}

/// Hosts in the order of their first mention, and the devices of each.
struct Nodes {
  Strings hosts;
  std::map<std::string, Strings> devices;
};

Strings names_in(const JsonAccessor& at) {
  const auto text = join(at.scalars(), ",");
  return at_place(at.place(), [&] { return expand_names(text); });
}

Nodes read_nodes(const JsonAccessor& list) {
  Nodes nodes;
  std::int64_t count = 0;
  for (const auto& entry : list.entries()) {
    const auto fields = entry.fields({"hostname", "deviceName"}, 2);
    const auto hosts = names_in(fields.at("hostname"));
    const auto devices = names_in(fields.at("deviceName"));
    count += std::ssize(hosts) * std::ssize(devices);
    if (count > most_names)
      entry.refuse(fmt::format("makes more than {} nodes; narrow the ranges", most_names));
    for (const auto& host : hosts) {
      auto& own = nodes.devices[host];
      if (own.empty()) nodes.hosts.push_back(host);
      own.insert(own.end(), devices.begin(), devices.end());
    }
  }
  return nodes;
}

/// Lists the devices as the setting `devices` takes them.
Strings device_list(const Nodes& nodes) {
  const Strings& first = nodes.devices.at(nodes.hosts[0]);
  if (std::all_of(nodes.devices.begin(), nodes.devices.end(),
                  [&](const auto& each) { return each.second == first; }))
    return first;
  Strings list;
  for (const auto& host : nodes.hosts) {
    std::ranges::move(on_host(host, nodes.devices.at(host)), std::back_inserter(list));
  }
  return list;
}

/// The hub is the first node. An address, or a node that is there twice, names no one endpoint; it
/// is then rank 0, where a launch puts it.
std::string hub_of(const Nodes& nodes) {
  const std::string& host = nodes.hosts[0];
  const Strings& devices = nodes.devices.at(host);
  const auto label = host.substr(0, host.find('.'));
  if (whole_number(label) || host == "localhost" || std::ranges::count(devices, devices[0]) > 1)
    return "0";
  const bool label_is_shared = std::ranges::count_if(nodes.hosts, [&](const std::string& each) {
                                 return each.starts_with(label + ".");
                               }) > 1;
  return (label_is_shared ? host : label) + ":" + devices[0];
}

class DocaReader {
 public:
  DocaReader(const JsonAccessor& root, Draft& draft) : root_(root), draft_(draft) {
    const Strings keys = doca_keys();
    for (const auto& at : root.members()) {
      const auto key = nearest(trim(at.node.key), keys);
      if (key && canonical_key(*key) == canonical_key(at.node.key)) {
        theirs_.emplace(*key, at);
      } else {
        ours_.push_back(at);
      }
    }
  }

  bool recognises() const {
    return theirs_.contains("testNodes") || theirs_.contains("trafficPattern");
  }

  std::vector<JsonAccessor> read() {
    for (const auto& at : ours_) {
      const auto match = nearest(at.node.key, doca_keys());
      if (match && find_setting(at.node.key) == nullptr)
        at.refuse(fmt::format("unknown key \"{}\"; did you mean \"{}\"?", at.node.key, *match));
    }
    set_default("transport", "rc");
    set_default("qp_timeout", perftest_qp_timeout);
    if (!theirs_.contains("useEce")) set_default("ece", "false");
    read_processes();
    read_layout();
    read_messages();
    if (const auto at = theirs_.find("mpiTcpNetworkInterfaces"); at != theirs_.end())
      set("env", {"OMPI_MCA_btl_tcp_if_include=" + join(at->second.scalars(), ",")}, at->second);
    return ours_;
  }

 private:
  /// Each process has a queue pair of its own, unless `qps` stands beside it.
  void read_processes() {
    const auto at = theirs_.find("num_processes");
    if (at != theirs_.end()) set("threads", {at->second.scalar()}, at->second);
    set_default("qps", at != theirs_.end() ? at->second.scalar() : "1");
  }

  void read_layout() {
    const auto pattern = translate("trafficPattern", "pattern", doca_patterns, "one_to_one");
    translate("trafficDirection", "bidirectional", {{"UNIDIR", "false"}, {"BIDIR", "true"}},
              "false");
    const auto list = theirs_.find("testNodes");
    if (list == theirs_.end()) return;
    const JsonAccessor& at = list->second;
    const Nodes nodes = read_nodes(at);
    if (pattern == "one_to_one" && nodes.hosts.size() > 2) {
      at.refuse(fmt::format(
          "names {} hosts, and ONE_TO_ONE joins 2; name two, or choose another trafficPattern",
          nodes.hosts.size()));
    }
    set("hosts", nodes.hosts, at);
    set("devices", device_list(nodes), at);
    if (pattern == "one_to_many" || pattern == "many_to_one") set_default("root", hub_of(nodes));
  }

  void read_messages() {
    const auto op = translate("verb", "op", doca_operations, "write");
    const auto measure = translate("metric", "measure", doca_measures(op), "bandwidth");
    for (const auto& [theirs, ours] : renamed_keys) {
      if (const auto at = theirs_.find(theirs); at != theirs_.end())
        set(ours, at->second.scalars(), at->second);
    }
    if (measure != "bandwidth" && !theirs_.contains("msgSize"))
      set_default("size", doca_default_size(op));
    const auto* lockstep = draft_.written.find(*find_setting("lockstep"));
    const bool one_at_a_time =
        measure != "bandwidth" || (lockstep != nullptr && lockstep->values[0] == Value(true));
    if (const auto depth = theirs_.find("txDepth"); one_at_a_time && depth != theirs_.end()) {
      std::erase_if(draft_.written.assignments,
                    [](const Assignment& each) { return each.setting->name == "depth"; });
      draft_.notes.push_back(depth->second.place() +
                             " has no effect, since one message is in flight at a time");
    }
  }

  /// Sets `setting` to our word for what `key` says, or else to `fallback`, and returns that.
  std::string translate(const std::string& key, const std::string& setting,
                        const Glossary& glossary, const std::string& fallback) {
    const auto found = theirs_.find(key);
    if (found == theirs_.end()) {
      set_default(setting, fallback);
      return fallback;
    }
    const JsonAccessor& at = found->second;
    const auto& theirs = at.scalar();
    std::string word = at_place(at.place(), [&] { return look_up(theirs, glossary); });
    set(setting, {word}, at);
    return word;
  }

  void set(const std::string& setting, const Strings& texts, const JsonAccessor& at) {
    draft_.written.add(make_assignment(*find_setting(setting), texts, at.place()));
  }

  /// Sets doca_perftest's default, unless a key of ours says otherwise.
  void set_default(const std::string& setting, const std::string& text) {
    const Setting* wanted = find_setting(setting);
    const auto sets_it = [&](const JsonAccessor& at) {
      return find_setting(at.node.key) == wanted;
    };
    if (wanted->default_text == text || std::ranges::any_of(ours_, sets_it)) return;
    auto assignment =
        make_assignment(*wanted, {text}, root_.file + ": doca_perftest's default " + setting);
    assignment.implied = true;
    draft_.written.add(std::move(assignment));
  }

  const JsonAccessor& root_;
  Draft& draft_;
  std::map<std::string, JsonAccessor> theirs_;
  std::vector<JsonAccessor> ours_;
};

}  // namespace

std::vector<JsonAccessor> read_doca_keys(const JsonAccessor& root, Draft& draft) {
  DocaReader reader(root, draft);
  return reader.recognises() ? reader.read() : root.members();
}

}  // namespace fabricmark
