#include "fabric/topology/json_outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/json_token.hpp"
#include "base/text.hpp"

namespace fabricmark {
namespace {

bool may_be_host_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == '/';
  });
}

/// Takes the name out of "node1", "==> node1.json <==", "node1 (1)" or "node1 | CHANGED | rc=0".
std::string_view name_in_heading(std::string_view line) {
  constexpr std::string_view marks = " \t=-#<>*:[]";
  line = line.substr(0, std::min(line.find(" | "), line.find(" (")));
  line.remove_prefix(std::min(line.find_first_not_of(marks), line.size()));
  line = line.substr(0, line.find_last_not_of(marks) + 1);
  return may_be_host_name(line) ? line : "";
}

bool begins_json(std::string_view line) {
  return line.starts_with('{') || line == "[" ||
         (line.starts_with('[') && trim(line.substr(1)).starts_with('{'));
}

/// The lines that have one prefix.
class OutputStream {
 public:
  void add(const std::string& path, std::string_view line, int number,
           std::vector<JsonOutput>& outputs, const std::string& prefix) {
    while (depth_ > 0 || begins_json(trim(line))) {
      numbers_.push_back(number);
      while (!line.empty()) {
        const auto token = first_json_token(line);
        text_ += token;
        line.remove_prefix(token.size());
        if (token == "{" || token == "[") ++depth_;
        if ((token == "}" || token == "]") && --depth_ == 0) break;
      }
      text_ += '\n';
      if (depth_ > 0) return;
      outputs.push_back({prefix, heading_, parse_json_document(path, text_, numbers_)});
      text_.clear();
      numbers_.clear();
    }
    if (trim(line).starts_with('"') || trim(line).starts_with('}')) {
      throw InputError(fmt::format(
          "{}:{}: this line of JSON is outside all brackets; is the start of its output missing?",
          path, number));
    }
    if (const auto name = name_in_heading(line); !name.empty()) heading_ = name;
  }

  /// The parser says where an unfinished document goes wrong.
  void finish(const std::string& path) const {
    if (depth_ > 0) parse_json_document(path, text_, numbers_);
  }

 private:
  std::string heading_;
  std::string text_;
  std::vector<int> numbers_;
  std::int64_t depth_ = 0;
};

}  // namespace

std::vector<JsonOutput> split_json_outputs(const std::string& path, const std::string& text) {
  std::map<std::string, OutputStream> streams;
  std::vector<JsonOutput> outputs;
  int number = 0;
  for (const auto& whole : split_lines(text)) {
    std::string_view line = whole;
    std::string prefix;
    if (const auto colon = line.find(": ");
        colon != std::string_view::npos && may_be_host_name(trim(line.substr(0, colon)))) {
      prefix = trim(line.substr(0, colon));
      line.remove_prefix(colon + 2);
    }
    streams[prefix].add(path, line, ++number, outputs, prefix);
  }
  for (const auto& [prefix, stream] : streams) stream.finish(path);
  std::ranges::stable_sort(outputs, natural_less, &JsonOutput::prefix);
  return outputs;
}

}  // namespace fabricmark
