#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "text/json_document.hpp"

namespace fabricmark {

/// A JSON node with the path that leads to it. Each accessor refuses a node of another shape.
struct JsonAccessor {
  const JsonNode& node;
  const std::string& file;
  std::string path;

  /// Names the node for a message, as in "ring.json:4:3: tests[0].size".
  std::string place() const;
  [[noreturn]] void refuse(const std::string& message) const;

  std::vector<JsonAccessor> children() const;
  /// The members of an object, which must have no key twice.
  std::vector<JsonAccessor> members() const;
  /// The members of an object by key. It may have only `keys`, and must have the first `needed`.
  std::map<std::string, JsonAccessor> fields(const Strings& keys, std::size_t needed) const;
  /// The entries of a list, which must not be empty.
  std::vector<JsonAccessor> entries() const;
  const std::string& scalar() const;
  /// The texts of a list of scalars, or of a single one.
  Strings scalars() const;
};

}  // namespace fabricmark
