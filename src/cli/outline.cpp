#include "cli/outline.hpp"

#include <CLI/App.hpp>
#include <algorithm>

#include "settings/setting.hpp"

namespace fabricmark {
namespace {

Outline::Option outline_of(const CLI::Option& option) {
  Outline::Option made{.value = option.get_type_name(),
                       .group = option.get_group(),
                       .help = option.get_description()};
  std::replace(made.help.begin(), made.help.end(), '\n', ' ');
  for (const auto& letter : option.get_snames()) made.spellings.push_back("-" + letter);
  for (const auto& name : option.get_lnames()) made.spellings.push_back("--" + name);
  if (made.spellings.empty()) made.spellings.push_back(option.get_name(true));
  if (option.get_expected_max() == 0) made.value.clear();
  if (made.value.find('|') != std::string::npos) {
    made.choices = split(made.value, '|');
  } else if (const auto* setting =
                 made.value == "VALUE" ? find_setting(option.get_lnames().at(0)) : nullptr) {
    made.choices = setting->choices;
  }
  return made;
}

}  // namespace

Outline outline_of(const CLI::App& app) {
  Outline made{
      .name = app.get_name(), .summary = app.get_description(), .footer = app.get_footer()};
  // CLI11 hands a footer down.
  if (app.get_parent() != nullptr && made.footer == app.get_parent()->get_footer())
    made.footer.clear();
  for (const auto* option : app.get_options()) made.options.push_back(outline_of(*option));
  for (const auto* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) made.commands.push_back(outline_of(*command));
  }
  return made;
}

}  // namespace fabricmark
