#pragma once

#include "text/json_document.hpp"

namespace fabricmark {

/// What one command printed on one host.
struct JsonOutput {
  /// The host is named before each line, as by pdsh. It is empty if it is not.
  std::string prefix;
  /// This is the name on the last line above it that has only a name, as dshbak writes one.
  std::string heading;
  JsonNode document;
};

/// Finds the JSON documents in a file that may have those of several hosts, and other lines between
/// them. Those of one prefix keep their order. Throws an InputError with the path and line.
std::vector<JsonOutput> split_json_outputs(const std::string& path, const std::string& text);

}  // namespace fabricmark
