#pragma once

// The commands and their flags as plain data, from which the manual page and the completion are
// written.

#include <string>
#include <vector>

#include "base/text.hpp"

namespace CLI {
class App;
}

namespace fabricmark {

struct Outline {
  struct Option {
    /// A flag's spellings have their dashes. A positional argument has only its name.
    Strings spellings;
    /// This is the placeholder of its value, and is empty for a switch.
    std::string value;
    Strings choices;
    std::string group;
    std::string help;

    bool is_flag() const { return spellings[0].starts_with('-'); }
  };

  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Option> options;
  std::vector<Outline> commands;
};

Outline outline_of(const CLI::App& app);

/// Returns the manual page in roff.
std::string manual_page(const Outline& program);

std::string bash_completion(const Outline& program);

}  // namespace fabricmark
