// This folder prepares `fabricmark retest`. It finds what a sign-off leaves open, chooses the hosts
// that test it again, and takes the scenario and the rates from the run that found it.
#pragma once

#include <set>

#include "signoff/sign_off.hpp"

namespace fabricmark {

/// A link, a switch, a switch's uplinks or the fabric between two switches.
struct OpenPlace {
  /// It has at least the columns that say what part it is about.
  Finding part;
  /// A finding or a missed limit is held against it. Otherwise nothing has cleared it.
  bool is_in_doubt{};
};

/// What is faulty or not cleared, and the hosts that a failure or an incomplete run waits for.
struct OpenParts {
  Strings hosts;
  std::vector<OpenPlace> places;
  /// These runs of the sign-off found them so.
  std::set<std::size_t> runs;

  bool is_empty() const { return hosts.empty() && places.empty(); }
};

/// Returns all of them, or with `only` those hosts and what lies at those switches. Links that
/// nothing is held against are left out if no run could clear any link. Throws an InputError
/// without a place for a name at which nothing is open.
OpenParts find_open_parts(const SignOff& merged, const Strings& only);

}  // namespace fabricmark
