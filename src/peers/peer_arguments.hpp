#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "peers/peer.hpp"
#include "scenario/doca_words.hpp"

namespace fabricmark {

/// A flag as it was typed. A switch has the text "true".
struct GivenFlag {
  std::string flag;
  std::string text;

  [[noreturn]] void refuse(const std::string& message) const;
  /// Returns its value, which must be a whole number within these bounds.
  std::int64_t number(std::int64_t least, std::int64_t most) const;

  /// Returns the same flag with its value in our words.
  GivenFlag as(const Glossary& glossary) const {
    return {flag, at_place(flag, [&] { return look_up(text, glossary); })};
  }
};

/// A command line, read by getopt_long as the other tools read theirs.
class PeerArguments {
 public:
  PeerArguments(const Peer& peer, const Strings& arguments);

  /// Finds a flag by its first spelling.
  std::optional<GivenFlag> find(const std::string& flag) const;
  bool has(const std::string& flag) const { return given_.contains(flag); }
  /// Returns the flag as given, or else with the text `fallback`.
  GivenFlag value_or(const std::string& flag, const std::string& fallback) const;
  void refuse_together(const std::string& flag, const std::string& other) const;

  const Strings& words() const { return words_; }
  /// Returns our own flags, which follow "--".
  const Strings& native() const { return native_; }

 private:
  std::map<std::string, GivenFlag> given_;
  Strings words_;
  Strings native_;
};

}  // namespace fabricmark
