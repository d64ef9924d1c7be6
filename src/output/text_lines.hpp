#pragma once

#include <cstdio>

#include "model/run_record.hpp"

namespace fabricmark {

/// Prints the titled lines that the terminal report is made of, and names endpoints in them.
class TextLines {
 public:
  static constexpr std::size_t most_listed = 8;
  static constexpr std::size_t slowest_listed = 3;

  /// `header` must outlive it.
  TextLines(std::FILE* out, const RunHeader& header);

  const std::vector<Endpoint>& endpoints() const { return header_.endpoints; }
  const RunHeader& header() const { return header_; }
  std::string label(Rank rank) const;

  void print(const std::string& text) const;
  void item(std::string_view title, const Strings& lines, std::string_view indent = "    ") const;

 private:
  std::FILE* out_;
  const RunHeader& header_;
  bool names_are_unique_;
};

std::string upper_case(std::string_view word);
std::string figure(std::optional<double> value);
std::string percent(WideCount part, WideCount whole);
/// Keeps the `most` first lines, and says which `flags` of `show` list the rest. `total` counts the
/// lines if they were not all made.
Strings first_few(Strings lines, std::string_view flags = "--json",
                  std::size_t most = TextLines::most_listed, std::size_t total = 0);

}  // namespace fabricmark
