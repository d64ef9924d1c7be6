#pragma once

// Checks, lists and sets of host names.

#include <set>

#include "base/text.hpp"

namespace fabricmark {

/// Throws an InputError without a place unless a launcher can safely take `name` for a host.
void check_host_name(const std::string& name);

/// Writes the names as ranges if that keeps their order, and else as a plain list.
std::string fold_in_order(const Strings& names);

/// A set of host names that match in any letter case, and with or without their domain.
class HostSet {
 public:
  explicit HostSet(const Strings& hosts);
  bool contains(const std::string& host) const;
  /// These return the `hosts` that are in the set, and the `hosts` that are not.
  Strings among(const Strings& hosts) const;
  Strings missing_of(const Strings& hosts) const;

 private:
  std::set<std::string> whole_;
  std::set<std::string> shortened_;
};

}  // namespace fabricmark
