#include "text/text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <bit>
#include <cstdio>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

/// Windows PowerShell saves text as UTF-16.
std::string from_utf16(const std::string& path, std::string bytes) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  if (auto* converter = iconv_open("UTF-8", "UTF-16");
      std::bit_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left != 0) throw InputError(path + ": cannot be read as UTF-16; save it as UTF-8");
  return text.substr(0, text.size() - out_left);
}

}  // namespace

std::string plain_text(const std::string& path, std::string bytes, const std::string& noun) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    bytes = from_utf16(path, bytes);
  if (bytes.starts_with("\ufeff")) bytes.erase(0, 3);
  if (bytes.find('\0') != std::string::npos)
    throw InputError(
        fmt::format("{}: holds binary data, not a {}; save it as plain text in UTF-8", path, noun));
  if (bytes.find("\x1b[") != std::string::npos)
    throw InputError(path + ": has a terminal's colour codes; save it without colours");
  Strings lines = split_lines(replaced(replaced(bytes, "\r\n", "\n"), "\r", "\n") + '\n');
  for (auto& line : lines) {
    // A pasted code block has fences, and Excel's CSV may begin with the line "sep=;".
    if (line.starts_with("```") || line.starts_with("sep=")) line.clear();
  }
  return without_no_break_spaces(join(lines, "\n"));
}

std::string read_text_file(const std::string& path, const std::string& noun) {
  constexpr std::int64_t largest_file = 16 * mebibyte;
  std::string bytes(largest_file + 1, '\0');
  const Owned<std::FILE, std::fclose> file(std::fopen(path.c_str(), "re"));
  if (file) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError(
        fmt::format("{}: cannot read the {}: {}; check the path", path, noun, errno_text(errno)));
  }
  if (std::ssize(bytes) > largest_file) {
    throw InputError(fmt::format("{}: is larger than {}, the limit for a {}; use ranges", path,
                                 format_bytes(largest_file), noun));
  }
  return plain_text(path, std::move(bytes), noun);
}

}  // namespace fabricmark
