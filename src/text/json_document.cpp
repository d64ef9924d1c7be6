#include "text/json_document.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include <optional>
#include <utility>
#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "text/json_text.hpp"

namespace fabricmark {
namespace {

using Json = nlohmann::json;

constexpr std::size_t deepest_nesting = 16;
constexpr std::int64_t largest_file = 16 * mebibyte;

class TreeBuilder final : public Json::json_sax_t {
 public:
  TreeBuilder(const std::string& path, const std::string& text)
      : path_(path), text_(as_strict_json(text)), stream_(text_), position_(text) {}

  JsonNode build() {
    if (trim(text_).empty())
      throw InputError(path_ + R"(: is empty; a scenario looks like {"pattern": "ring"})");
    Json::sax_parse(stream_, this);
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
    key_ = make(JsonNode::Type::null, "");
    key_->key = text;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    auto cause = explain_slip(text_, taken_);
    const std::string message = error.what();
    if (message.find("unexpected ','") != std::string::npos) {
      position_.move_to(position - 1);
      refuse("not valid JSON: this comma follows no value; remove it, or add what is missing");
    }
    if (message.find("UTF-8") != std::string::npos) {
      cause = "this string is not in UTF-8; save the file as UTF-8";
    } else if (cause.empty()) {
      const auto dash = message.find(" - ");
      cause = message.substr(dash == std::string::npos ? message.find("] ") + 2 : dash + 3);
    }
    find_token();
    refuse("not valid JSON: " + cause);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(
        fmt::format("{}:{}:{}: {}", path_, position_.line(), position_.column(), cause));
  }

  std::size_t find_token() {
    const auto start = text_.find_first_not_of(" \t\r\n,:", taken_);
    position_.move_to(start);
    return start;
  }

  /// The parser reads one character past a number.
  void take_token() {
    const auto start = find_token();
    taken_ = static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    const auto is_digit = [&](std::size_t at) { return text_[at] >= '0' && text_[at] <= '9'; };
    if ((text_[start] == '-' || is_digit(start)) && !is_digit(taken_ - 1)) --taken_;
  }

  /// A member stands where its key does.
  JsonNode make(JsonNode::Type type, const std::string& text) {
    take_token();
    JsonNode node = std::exchange(key_, {}).value_or(
        JsonNode{.line = position_.line(), .column = position_.column()});
    node.type = type;
    node.text = text;
    return node;
  }

  bool add(JsonNode::Type type, const std::string& text) {
    open_.back().children.push_back(make(type, text));
    return true;
  }

  bool scalar(const std::string& text) { return add(JsonNode::Type::scalar, text); }

  bool enter(JsonNode::Type type) {
    open_.push_back(make(type, ""));
    if (open_.size() > deepest_nesting + 1) {
      refuse(
          fmt::format("brackets nest more than {} deep; a scenario needs fewer", deepest_nesting));
    }
    return true;
  }

  bool leave() {
    take_token();
    JsonNode done = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(done));
    return true;
  }

  const std::string& path_;
  std::string text_;
  std::istringstream stream_;
  std::vector<JsonNode> open_{1};
  std::optional<JsonNode> key_;
  TextPosition position_;
  /// The end of the last token.
  std::size_t taken_ = 0;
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
  return TreeBuilder(path, text).build();
}

std::string read_text_file(const std::string& path, const std::string& noun) {
  const auto unreadable = [&] {
    return InputError(
        fmt::format("{}: cannot read the {}: {}; check the path", path, noun, errno_text(errno)));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 65536> piece{};
  while (const auto count = read(file.get(), piece.data(), piece.size())) {
    if (count < 0) throw unreadable();
    text.append(piece.data(), count);
    if (std::ssize(text) > largest_file) {
      throw InputError(fmt::format("{}: is larger than {}, the limit for a {}; use ranges", path,
                                   format_bytes(largest_file), noun));
    }
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return from_utf16(path, text);
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

}  // namespace fabricmark
