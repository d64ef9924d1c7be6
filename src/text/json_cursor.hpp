#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "text/json_document.hpp"

namespace fabricmark {

/// A node with the way to it. What asks for one shape refuses another.
struct JsonCursor {
  const JsonNode& node;
  const std::string& file;
  std::string path;

  /// "ring.json:4:3: tests[0].size"
  std::string place() const;
  [[noreturn]] void refuse(const std::string& message) const;

  std::vector<JsonCursor> children() const;
  /// Of an object that has no key twice.
  std::vector<JsonCursor> members() const;
  /// The same by key. `keys` are all that it may have, and the first `needed` it must.
  std::map<std::string, JsonCursor> fields(const Strings& keys, std::size_t needed) const;
  /// Of a list that is not empty.
  std::vector<JsonCursor> entries() const;
  const std::string& scalar() const;
  /// One, or a list of them.
  Strings scalars() const;
};

}  // namespace fabricmark
