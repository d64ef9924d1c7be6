#pragma once

// Results and logs are passed on to vendors, so tokens and passwords are stored and printed as ***.
// A secret is told by its name, as HF_TOKEN is, or by its form, as the password in a URL is.

#include "base/text.hpp"

namespace fabricmark {

/// Masks the value of a variable or label.
std::string masked_value(std::string_view name, std::string_view value);

/// Masks any text, in which a secret NAME=VALUE ends at a blank or at its closing quote.
std::string masked_text(std::string_view text);

/// Masks a command and quotes it as shell_line does. In an argument that is one NAME=VALUE, the
/// value may hold blanks.
std::string masked_command(const Strings& words);

/// Masks JSON, which may have comments. All else in it stays as it was written.
std::string masked_json(std::string_view text);

}  // namespace fabricmark
