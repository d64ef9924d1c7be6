#include "text/text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <bit>
#include <cstdio>
#include <utility>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/text.hpp"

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

void refuse_packed(const std::string& path, std::string_view bytes) {
  constexpr std::size_t tar_mark = 257;
  const auto refuse = [&](const char* what, const Strings& command) {
    throw InputError(fmt::format("{}: is {}; unpack it with `{}`, and give what comes out", path,
                                 what, shell_line(command)));
  };
  if (bytes.starts_with("PK\3\4") && (path.ends_with(".xlsx") || path.ends_with(".ods")))
    throw InputError(path + ": is a spreadsheet's own file; save the sheet as CSV");
  if (bytes.starts_with("PK\3\4")) refuse("a ZIP archive", {"unzip", path});
  if (bytes.size() > tar_mark && bytes.substr(tar_mark).starts_with("ustar") &&
      bytes.find('\0') < tar_mark)
    refuse("an archive", {"tar", "-xf", path});
  for (const auto& [mark, program] :
       {std::pair("\x1f\x8b", "gzip"),
        std::pair("\xfd"
                  "7zXZ",
                  "xz"),
        std::pair("BZh9", "bzip2"), std::pair("(\xb5/\xfd", "zstd")}) {
    if (!bytes.starts_with(mark)) continue;
    for (const char* ending : {".tar.", ".tgz", ".txz", ".tbz", ".tzst"}) {
      if (path.find(ending) != std::string::npos) refuse("an archive", {"tar", "-xf", path});
    }
    refuse("compressed", {program, "-dk", path});
  }
}

}  // namespace

std::string plain_text(const std::string& path, std::string bytes, const std::string& noun) {
  refuse_packed(path, bytes);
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

std::string read_text_file(const std::string& path, const std::string& noun,
                           std::int64_t largest_file) {
  std::string bytes;
  std::string piece(64 * kibibyte, '\0');
  const Owned<std::FILE, std::fclose> file(std::fopen(path.c_str(), "re"));
  while (file && std::ssize(bytes) <= largest_file) {
    const auto size = std::fread(piece.data(), 1, piece.size(), file.get());
    bytes.append(piece, 0, size);
    if (size < piece.size()) break;
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError(
        fmt::format("{}: cannot read the {}: {}; check the path", path, noun, errno_text(errno)));
  }
  if (std::ssize(bytes) > largest_file) {
    throw InputError(fmt::format("{}: is larger than {}, the limit for a {}; make it smaller", path,
                                 format_bytes(largest_file), noun));
  }
  return plain_text(path, std::move(bytes), noun);
}

}  // namespace fabricmark
