#include "peers/native_command.hpp"

#include <set>

#include "base/ranges.hpp"
#include "peers/client.hpp"
#include "scenario/device_lists.hpp"

namespace fabricmark {
namespace {

/// What a flag of ours replaces beside its own setting.
const std::map<std::string, Strings> displaced_by{
    {"duration", {"iterations"}}, {"iterations", {"duration", "soak"}},
    {"soak", {"iterations"}},     {"search_loss", {"iterations"}},
    {"mix", {"op", "size"}},      {"host_file", {"hosts"}},
    {"total_rate", {"rate"}},     {"dscp", {"traffic_class"}}};

/// The setting that a word of our own command line sets, if any.
const Setting* setting_of(const std::string& word, const std::string& word_before) {
  const auto name = word.substr(0, word.find('='));
  if (word_before == "--set") return find_setting(name);
  if (word.starts_with("--")) return find_setting(name.substr(2));
  for (const Setting& setting : settings_table()) {
    if (word.size() > 1 && word[0] == '-' && word[1] == setting.letter) return &setting;
  }
  return nullptr;
}

}  // namespace

void NativeCommand::set(const std::string& setting, const GivenFlag& given) {
  const Setting* found = find_setting(setting);
  at_place(given.flag, [&] { return parse_values(*found, {given.text}); });
  values_[found] = given.text;
}

void NativeCommand::set_default(const std::string& setting, const std::string& text) {
  if (!values_.contains(find_setting(setting))) set(setting, text);
}

void NativeCommand::drop(const std::string& setting, const GivenFlag& given,
                         const std::string& why) {
  values_.erase(find_setting(setting));
  note_idle(given, why);
}

void NativeCommand::set_link(const Client& client, const GivenFlag& device,
                             const GivenFlag& other_host, const GivenFlag& other_device) {
  const std::string& host = client.host;
  set("devices", other_device);
  set("devices", device);
  if (is_client(other_host.text, client)) {
    if (expand_names(device.text + "," + other_device.text).size() > 2)
      device.refuse(
          "names several devices, and a link within one host joins two; name one for each end");
    set("devices", device.text + "," + other_device.text);
    return;
  }
  set("hosts", {other_host.flag, host + "," + other_host.text});
  if (device.text == other_device.text) return;
  set("devices", join(on_host(host, split(device.text, ',')), ",") + "," +
                     join(on_host(other_host.text, split(other_device.text, ',')), ","));
}

Strings NativeCommand::arguments(const Strings& native) const {
  std::set<const Setting*> replaced;
  for (std::size_t at = 0; at < native.size(); ++at) {
    const Setting* setting = setting_of(native[at], at > 0 ? native[at - 1] : "");
    replaced.insert(setting);
    if (setting == nullptr || !displaced_by.contains(setting->name)) continue;
    for (const auto& other : displaced_by.at(setting->name)) replaced.insert(find_setting(other));
  }

  Strings words{"run"};
  if (!scenario_.empty()) words.push_back(scenario_);
  for (const auto& [setting, text] : values_) {
    if (replaced.contains(setting)) continue;
    const auto flag = flag_of(setting->name);
    if (setting->kind == Kind::flag) {
      words.push_back(text == "true" ? flag : flag + "=" + text);
    } else {
      words.insert(words.end(), {flag, text});
    }
  }
  words.insert(words.end(), native.begin(), native.end());
  return words;
}

}  // namespace fabricmark
