#include "text/json_document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/json_token.hpp"
#include "base/secrets.hpp"

namespace fabricmark {
namespace {

using Json = nlohmann::json;

constexpr std::size_t deepest_nesting = 16;

/// Turns comments and trailing commas into blanks, and True into true. Nothing moves, so an offset
/// into the result is one into `text`. An open /* is left for the parser to refuse.
std::string as_strict_json(std::string_view text) {
  std::string strict;
  std::size_t comma = std::string::npos;
  bool after_value = false;
  while (strict.size() < text.size()) {
    std::string token(first_json_token(text.substr(strict.size())));
    if (is_json_comment(token) &&
        (!token.starts_with("/*") || token.find("*/", 2) != std::string::npos))
      token.assign(token.size(), ' ');
    if (auto word = lower_case(token); word == "true" || word == "false" || word == "null")
      token = word;
    if (!trim(token).empty()) {
      if ((token == "}" || token == "]") && comma != std::string::npos) strict[comma] = ' ';
      comma = token == "," && after_value ? strict.size() : std::string::npos;
      after_value = token.find_first_of("{[,:") != 0;
    }
    strict += token;
  }
  return strict;
}

/// The cause and remedy of the usual mistakes, or else an empty text. The parser failed at `start`,
/// and `key` is the last that it read.
std::string explain_mistake(std::string_view text, std::size_t start, const std::string& key) {
  const auto token = first_json_token(text.substr(start));
  const auto before = trim(text.substr(0, start));
  const auto is_digit = [&](std::size_t at) { return text[at] >= '0' && text[at] <= '9'; };
  if (token.empty()) return "it ends before its brackets are closed; is it cut short?";
  if (token == ",") return "this comma follows no value; remove it, or add what is missing";
  if (is_json_comment(token)) return "this comment is never closed; end it with */";
  for (const std::string_view quote : {"'", "\u2018", "\u2019", "\u201c", "\u201d", "\u201e"}) {
    if (token.starts_with(quote))
      return fmt::format("{} is not the quote that JSON uses; write \" in its place", quote);
  }
  if (before.empty()) return R"(a scenario starts with {, as in {"pattern": "ring"})";
  if (start > 1 && text[start - 1] == ',' && is_digit(start - 2) && is_digit(start)) {
    return "a comma stands in a number; write 1.5 for a fraction, 1000 for a thousand, or [1, 5] "
           "for a sweep";
  }
  if (token.starts_with('"')) {
    if (token.ends_with('\n')) return "this string is not closed on its line; add \"";
    const bool follows_value = before.find_last_of("{[,:") != before.size() - 1;
    return follows_value ? "a comma or colon is missing before this; add it" : "";
  }
  if (std::isalnum(static_cast<unsigned char>(token[0])) == 0 && token[0] != '.') return "";
  // The parser has taken the 64 of 64k.
  const auto first = text.find_last_of("{[,:\"}]\n", start - 1) + 1;
  const auto word = trim(text.substr(first, text.find_first_of(",:\"}]\n", start) - first));
  return fmt::format("{0} needs quotes, or a comma is missing; write \"{0}\"",
                     masked_value(key, word).substr(0, 80));
}

/// Builds the tree from the parser's events, each of which stands for the next token of the text.
class TreeBuilder final : public Json::json_sax_t {
 public:
  TreeBuilder(const std::string& path, const std::string& text,
              const std::vector<int>& line_numbers)
      : path_(path), written_(text), line_numbers_(line_numbers), strict_(as_strict_json(text)) {}

  JsonNode build() {
    if (trim(strict_).empty())
      throw InputError(path_ + R"(: is empty; a scenario looks like {"pattern": "ring"})");
    Json::sax_parse(strict_, this);
    return std::move(open_.front().children.front());
  }

  bool null() override { return add(take(JsonNode::Type::null)); }
  bool boolean(bool /*value*/) override { return add(take()); }
  bool number_integer(std::int64_t /*value*/) override { return add(take()); }
  bool number_unsigned(std::uint64_t /*value*/) override { return add(take()); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return add(take()); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return enter(JsonNode::Type::object); }
  bool start_array(std::size_t /*size*/) override { return enter(JsonNode::Type::list); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool string(std::string& text) override {
    add(take());
    open_.back().children.back().text = text;
    return true;
  }

  bool key(std::string& text) override {
    member_ = take();
    member_->key = last_key_ = text;
    return true;
  }

  bool parse_error(std::size_t read, const std::string& last_read,
                   const Json::exception& error) override {
    move_to(std::min(next_token(), read - 1));
    auto cause = explain_mistake(strict_, offset_, last_key_);
    if (cause.empty()) {
      // What the parser has read may be a secret.
      cause = replaced(replaced(error.what(), "; last read: '" + last_read + "'", ""),
                       "invalid string: ill-formed UTF-8 byte",
                       "this string is not in UTF-8; save the file as UTF-8");
      const auto dash = cause.find(" - ");
      cause = dash == std::string::npos ? "this number is too large" : cause.substr(dash + 3);
    }
    refuse("not valid JSON: " + cause);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}:{}:{}: {}", path_, line(), column_, cause));
  }

  int line() const {
    if (line_numbers_.empty()) return line_;
    return line_numbers_[std::min<std::size_t>(line_, line_numbers_.size()) - 1];
  }

  std::size_t next_token() const { return strict_.find_first_not_of(" \t\r\n,:", token_end_); }

  /// Lines and columns count from 1, and in characters, as editors do.
  void move_to(std::size_t offset) {
    for (; offset_ < std::min(offset, written_.size()); ++offset_) {
      const bool ends_line = written_[offset_] == '\n';
      line_ += ends_line ? 1 : 0;
      if ((written_[offset_] & 0xc0) != 0x80) column_ = ends_line ? 1 : column_ + 1;
    }
  }

  /// Makes a node of the next token. A member stands where its key does.
  JsonNode take(JsonNode::Type type = JsonNode::Type::scalar) {
    move_to(next_token());
    auto node = std::exchange(member_, {}).value_or(JsonNode{.line = line(), .column = column_});
    node.type = type;
    node.text = first_json_token(std::string_view(strict_).substr(offset_));
    token_end_ = offset_ + node.text.size();
    return node;
  }

  bool add(JsonNode node) {
    open_.back().children.push_back(std::move(node));
    return true;
  }

  bool enter(JsonNode::Type type) {
    open_.push_back(take(type));
    if (open_.size() <= deepest_nesting + 1) return true;
    refuse(fmt::format("brackets nest more than {} deep; a scenario needs fewer", deepest_nesting));
  }

  bool leave() {
    take();
    JsonNode done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }

  const std::string& path_;
  const std::string& written_;
  const std::vector<int>& line_numbers_;
  std::string strict_;
  std::vector<JsonNode> open_{1};
  /// The member whose key has been read, and whose value comes next.
  std::optional<JsonNode> member_;
  std::string last_key_;
  std::size_t token_end_ = 0;
  std::size_t offset_ = 0;
  int line_ = 1;
  int column_ = 1;
};

}  // namespace

JsonNode parse_json_document(const std::string& path, const std::string& text,
                             const std::vector<int>& line_numbers) {
  return TreeBuilder(path, text, line_numbers).build();
}

}  // namespace fabricmark
