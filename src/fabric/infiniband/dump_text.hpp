#pragma once

// The lines of a dump, and the scanning of their fields.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricmark {

/// Takes fields from the front of a line. Blanks between them are optional, since a terminal's log
/// may have lost its tabs. A call that fails takes nothing.
class FieldScanner {
 public:
  explicit FieldScanner(std::string_view line) : rest_(line) {}

  bool take(std::string_view literal);
  bool take_number(int& number, int base = 10);
  /// Takes hexadecimal digits without 0x.
  bool take_guid(std::uint64_t& guid);
  /// Takes all from a quote to the line's last one, since a description may hold anything.
  bool take_quoted(std::string& text, char quote = '"');
  /// Takes all up to the next blank.
  std::string_view take_word();
  std::string_view rest() const;

 private:
  std::string_view rest_;
};

/// A file's lines, without their outer blanks. It refers to the text, which must outlive it.
struct DumpText {
  DumpText(std::string file, std::string_view text);

  /// Writes PATH:LINE for a position in `lines`.
  std::string place(std::size_t at) const;
  /// Throws the InputError for a line that begins as `tool` writes it, and does not go on so.
  [[noreturn]] void refuse_line(std::size_t at, std::string_view tool) const;

  std::string path;
  std::vector<std::string_view> lines;
};

}  // namespace fabricmark
