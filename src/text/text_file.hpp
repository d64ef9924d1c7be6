#pragma once

// This folder reads the files that users write: their bytes as text, and that text as lines, a
// table or JSON. The readers take only the text that `plain_text` gives.

#include <string>

#include "base/units.hpp"

namespace fabricmark {

/// Turns the bytes of a file into UTF-8 with plain line feeds and spaces, however it was saved.
/// Lines keep their numbers. Throws an InputError, which calls the file a `noun`, for binary data.
std::string plain_text(const std::string& path, std::string bytes,
                       const std::string& noun = "file");

/// Reads a file or a pipe, and returns its plain text.
std::string read_text_file(const std::string& path, const std::string& noun = "scenario",
                           std::int64_t largest_file = 16 * mebibyte);

}  // namespace fabricmark
