#pragma once

#include <map>
#include <string>

#include "peers/peer_arguments.hpp"
#include "settings/setting.hpp"

namespace fabricmark {

/// The arguments of `fabricmark run`, as a translation collects them.
class NativeCommand {
 public:
  /// Replaces an earlier value. One that the setting would refuse is refused in the flag's name.
  void set(const std::string& setting, const GivenFlag& given);
  void set(const std::string& setting, const std::string& text) {
    set(setting, {flag_of(setting), text});
  }
  void set(const std::string& setting, const char* text) { set(setting, std::string(text)); }
  /// Sets the setting unless it has a value.
  void set_default(const std::string& setting, const std::string& text);
  /// Takes back what `given` set, and says why.
  void drop(const std::string& setting, const GivenFlag& given, const std::string& why);
  void note(const std::string& text) { notes_.push_back(text); }
  void note_idle(const GivenFlag& given, const std::string& why) {
    note(given.flag + " has no effect, since " + why);
  }
  void set_scenario(const std::string& path) { scenario_ = path; }

  /// Puts one rank on each end of a link, the initiator first. The two hosts may be the same.
  void set_link(const Client& client, const GivenFlag& device, const GivenFlag& other_host,
                const GivenFlag& other_device);

  /// A flag in `native` takes the place of the translated ones that it cannot stand beside.
  Strings arguments(const Strings& native) const;
  const Strings& notes() const { return notes_; }

 private:
  std::string scenario_;
  /// The keys sort in the order of the settings table.
  std::map<const Setting*, std::string> values_;
  Strings notes_;
};

}  // namespace fabricmark
