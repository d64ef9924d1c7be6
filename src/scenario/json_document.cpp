#include "scenario/json_document.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

using Json = nlohmann::json;

constexpr std::size_t deepest_nesting = 16;
constexpr std::int64_t largest_file = 16 * mebibyte;

class TreeBuilder final : public Json::json_sax_t {
 public:
  TreeBuilder(const std::string& path, const std::string& text)
      : path_(path), text_(text), stream_(text) {}

  JsonNode build() {
    Json::sax_parse(stream_, this, Json::input_format_t::json, true, true);
    return std::move(open_.front().children.front());
  }

  bool null() override { return add(JsonNode::Type::null, "null"); }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return scalar(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return scalar(text); }
  bool string(std::string& text) override { return scalar(text); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return enter(JsonNode::Type::object); }
  bool start_array(std::size_t /*size*/) override { return enter(JsonNode::Type::list); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& text) override {
    key_ = text;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& token,
                   const Json::exception& error) override {
    const auto before = std::string_view(text_).substr(0, std::max<std::size_t>(position, 1) - 1);
    const std::string message = error.what();
    const auto dash = message.find(" - ");
    auto cause = message.substr(dash == std::string::npos ? message.find("] ") + 2 : dash + 3);
    if (trim(before).ends_with(',') && (token.ends_with('}') || token.ends_with(']'))) {
      cause = "a comma stands before the closing bracket; remove it";
    }
    throw InputError(fmt::format("{}:{}:{}: not valid JSON: {}", path_,
                                 std::count(before.begin(), before.end(), '\n') + 1,
                                 before.size() - (before.rfind('\n') + 1) + 1, cause));
  }

 private:
  /// The parser has read one character past a number, which may be the line's end.
  int current_line() {
    const auto read =
        static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  JsonNode make(JsonNode::Type type, const std::string& text) {
    return {type, current_line(), std::exchange(key_, {}), text, {}};
  }

  bool add(JsonNode::Type type, const std::string& text) {
    open_.back().children.push_back(make(type, text));
    return true;
  }

  bool scalar(const std::string& text) { return add(JsonNode::Type::scalar, text); }

  bool enter(JsonNode::Type type) {
    if (open_.size() > deepest_nesting) {
      throw InputError(fmt::format("{}:{}: brackets nest more than {} deep; a scenario needs fewer",
                                   path_, current_line(), deepest_nesting));
    }
    open_.push_back(make(type, ""));
    return true;
  }

  bool leave() {
    JsonNode done = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(done));
    return true;
  }

  const std::string& path_;
  const std::string& text_;
  std::istringstream stream_;
  std::vector<JsonNode> open_{1};
  std::string key_;
  std::size_t counted_ = 0;
  int line_ = 1;
};

/// Windows PowerShell saves text as UTF-16.
std::string from_utf16(const std::string& path, std::string text) {
  auto* const opened = iconv_open("UTF-8", "UTF-16");
  const auto refuse = [&] {
    return InputError(path + ": cannot be read as UTF-16; save it as UTF-8");
  };
  if (reinterpret_cast<std::intptr_t>(opened) == -1) throw refuse();
  const Owned<void, iconv_close> converter(opened);
  std::string converted(text.size() * 2, '\0');
  char* in = text.data();
  char* out = converted.data();
  std::size_t in_left = text.size();
  std::size_t out_left = converted.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left != 0) throw refuse();
  converted.resize(converted.size() - out_left);
  return converted;
}

}  // namespace

JsonNode parse_json_document(const std::string& path, const std::string& text) {
  // The parser would take a NUL for the end of the text.
  if (text.find('\0') != std::string::npos) {
    throw InputError(path + ": holds binary data, not a scenario; give a JSON file in UTF-8");
  }
  if (trim(text).empty()) {
    throw InputError(path + R"(: is empty; a scenario looks like {"pattern": "ring"})");
  }
  return TreeBuilder(path, text).build();
}

std::string read_text_file(const std::string& path) {
  const auto unreadable = [&] {
    return InputError(
        fmt::format("{}: cannot read the scenario: {}; check the path", path, errno_text(errno)));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 65536> piece{};
  while (const auto count = read(file.get(), piece.data(), piece.size())) {
    if (count < 0) throw unreadable();
    text.append(piece.data(), count);
    if (std::ssize(text) > largest_file) {
      throw InputError(fmt::format("{}: is larger than {}, the limit for a scenario; use ranges",
                                   path, format_bytes(largest_file)));
    }
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return from_utf16(path, text);
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

}  // namespace fabricmark
