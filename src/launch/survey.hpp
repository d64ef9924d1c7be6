#pragma once

// Finds out which hosts the launcher reaches, and what they have.

#include "launch/answer.hpp"
#include "launch/command.hpp"

namespace fabricmark {

struct Reply {
  /// The name that was tried.
  std::string host;
  std::optional<Answer> answer{};
  /// Without an answer: what the launcher printed of its own accord, and whether it had to be
  /// ended.
  Strings output{};
  bool timed_out{};
};

/// A reply for each host, in their order. Asks all at once; since one dead host fails a whole
/// launch, it asks those that did not answer in smaller and smaller groups, and at last alone.
std::vector<Reply> survey_hosts(const Launcher& launcher, const Strings& hosts,
                                const Strings& arguments, Nanos timeout);

}  // namespace fabricmark
