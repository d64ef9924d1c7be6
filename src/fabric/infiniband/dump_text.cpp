#include "fabric/infiniband/dump_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fabricmark {
namespace {

bool take_unsigned(std::string_view& text, auto& number, int base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{}) return false;
  text.remove_prefix(end - text.data());
  return true;
}

}  // namespace

std::string_view FieldScanner::rest() const {
  std::size_t blanks = 0;
  while (blanks < rest_.size() && (rest_[blanks] == ' ' || rest_[blanks] == '\t')) ++blanks;
  return rest_.substr(blanks);
}

bool FieldScanner::take(std::string_view literal) {
  rest_ = rest();
  if (!rest_.starts_with(literal)) return false;
  rest_.remove_prefix(literal.size());
  return true;
}

bool FieldScanner::take_number(int& number, int base) {
  rest_ = rest();
  std::uint16_t taken = 0;
  if (!take_unsigned(rest_, taken, base)) return false;
  number = taken;
  return true;
}

bool FieldScanner::take_guid(std::uint64_t& guid) { return take_unsigned(rest_, guid, 16); }

bool FieldScanner::take_quoted(std::string& text, char quote) {
  rest_ = rest();
  const auto last = rest_.rfind(quote);
  if (!rest_.starts_with(quote) || last == 0) return false;
  text = trim(rest_.substr(1, last - 1));
  rest_.remove_prefix(last + 1);
  return true;
}

std::string_view FieldScanner::take_word() {
  rest_ = rest();
  const auto word = rest_.substr(0, rest_.find_first_of(" \t"));
  rest_.remove_prefix(word.size());
  return word;
}

DumpText::DumpText(std::string file, std::string_view text) : path(std::move(file)) {
  while (!text.empty()) {
    const auto line = text.substr(0, text.find('\n'));
    lines.push_back(trim(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

std::string DumpText::place(std::size_t at) const { return fmt::format("{}:{}", path, at + 1); }

void DumpText::refuse_line(std::size_t at, std::string_view tool) const {
  throw InputError(
      fmt::format("{}: this line is cut short or changed; save the output again with {} > FILE",
                  place(at), tool));
}

}  // namespace fabricmark
