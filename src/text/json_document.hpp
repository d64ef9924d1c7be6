#pragma once

#include <string>
#include <vector>

namespace fabricmark {

/// A JSON value that remembers its place, so that errors can name it. Numbers and booleans keep
/// their text, and go through the same parsers as flags.
struct JsonNode {
  enum class Type { null, scalar, list, object };

  Type type = Type::null;
  int line = 0;
  int column = 0;
  std::string key;
  std::string text;
  std::vector<JsonNode> children;
};

/// Accepts comments and trailing commas. Throws an InputError that starts with `path`. If the
/// text is a part of that file, `line_numbers` has the number of each of its lines there.
JsonNode parse_json_document(const std::string& path, const std::string& text,
                             const std::vector<int>& line_numbers = {});

}  // namespace fabricmark
