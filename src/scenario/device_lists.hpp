#pragma once

#include <map>
#include <string>

#include "base/text.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// The `devices` setting host by host. A host that has entries HOST/DEVICE takes those, and any
/// other host the plain ones.
class DeviceLists {
 public:
  explicit DeviceLists(const Strings& devices);

  bool differ() const { return !own_.empty(); }
  /// The devices of a host, in the order of the rails.
  const Strings& of(const std::string& host) const;
  /// Each device that some host takes, once.
  Strings all() const;
  /// The hosts that have entries of their own.
  Strings hosts() const;

 private:
  Strings common_;
  /// The key is the host's name in lower case.
  std::map<std::string, Strings> own_;
};

/// Turns device names, which may have ranges, into entries for `host` alone.
Strings on_host(const std::string& host, Strings devices);

/// Throws an InputError if an entry is malformed, a host is left without a device or there are too
/// many, and returns a warning for the entries of hosts that do not run.
Strings check_devices(const RunSettings& run, const std::string& place);

}  // namespace fabricmark
