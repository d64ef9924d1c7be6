#include "base/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/json_token.hpp"

namespace fabricmark {
namespace {

constexpr std::string_view secret_mask = "***";
constexpr std::string_view white_space = " \t\r\n";

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

/// HF_TOKEN, hf-token and hfToken all have the words "hf" and "token". Numbers are dropped.
Strings words_of_name(std::string_view name) {
  Strings words(1);
  bool after_lower = false;
  for (const unsigned char c : name) {
    const bool is_letter = std::isalpha(c) != 0;
    if (!is_letter || (after_lower && std::isupper(c) != 0)) words.emplace_back();
    if (is_letter) words.back() += static_cast<char>(std::tolower(c));
    after_lower = std::islower(c) != 0;
  }
  std::erase(words, "");
  return words;
}

bool is_secret_name(std::string_view name) {
  // "key" is a word of its own, since NCCL_IB_PKEY holds no secret.
  constexpr std::array whole{"key", "keys", "pass", "pw",  "pwd",     "pat",  "auth",
                             "jwt", "dsn",  "sas",  "psk", "sshpass", "creds"};
  constexpr std::array endings{"token",     "tokens",     "secret",       "secrets", "password",
                               "passwd",    "passphrase", "credential",   "apikey",  "accesskey",
                               "secretkey", "privatekey", "credentials",  "authkey", "cookie",
                               "webhook",   "bearer",     "authorization"};
  return std::ranges::any_of(words_of_name(name), [&](const std::string& word) {
    return std::ranges::count(whole, word) > 0 ||
           std::ranges::any_of(endings, [&](const char* end) { return word.ends_with(end); });
  });
}

/// Knows the tokens of Hugging Face, GitHub, GitLab, NGC, AWS and Slack, and any JSON web token.
bool is_well_known_token(std::string_view word) {
  constexpr std::array starts{"hf_",    "ghp_", "gho_", "ghs_", "ghu_",  "github_pat_", "glpat-",
                              "nvapi-", "sk-",  "AKIA", "ASIA", "xoxb-", "xoxp-",       "eyJ"};
  // Names of hosts and files come in short words.
  std::size_t run = 0;
  std::size_t longest = 0;
  for (const unsigned char c : word)
    longest = std::max(longest, run = std::isalnum(c) ? run + 1 : 0);
  return longest >= 16 &&
         std::ranges::any_of(starts, [&](const char* start) { return word.starts_with(start); });
}

std::size_t length_up_to(std::string_view text, std::string_view ends) {
  return std::min(text.find_first_of(ends), text.size());
}

/// `rest` follows the equals sign, and `before` precedes the name.
std::size_t length_of_value(std::string_view rest, char before) {
  const auto is_quote = [](char c) { return c == '"' || c == '\''; };
  if (is_quote(before)) return length_up_to(rest, std::string{before, '\n'});
  if (rest.empty() || !is_quote(rest[0])) return length_up_to(rest, white_space);
  return std::min(length_up_to(rest.substr(1), std::string{rest[0], '\n'}) + 2, rest.size());
}

/// What may stand between a secret's name and its value. A colon and a blank are prose, except in
/// an HTTP header.
std::size_t length_of_separator(std::string_view name, std::string_view rest) {
  if (rest.starts_with('=')) return 1;
  if (rest.starts_with("://")) return 0;
  for (const std::string_view quoted : {"\":", "\\\":", "':"}) {
    if (!rest.starts_with(quoted)) continue;
    // A comment's members have been masked as JSON already.
    return trim(rest.substr(quoted.size())).starts_with("\"***\"") ? 0 : quoted.size();
  }
  if (rest.size() < 2) return 0;
  if (rest[0] == ':') return rest[1] != ' ' || lower_case(name) == "authorization" ? 1 : 0;
  return rest[0] == ' ' && name.starts_with("--") && rest[1] != '-' ? 1 : 0;
}

/// Where the user and password of a URL end. A password may hold slashes, but a port cannot.
std::size_t end_of_user(std::string_view rest) {
  const auto word = rest.substr(0, length_up_to(rest, " \t\r\n\""));
  const auto authority = word.substr(0, length_up_to(word, "/"));
  if (const auto at = authority.rfind('@'); at != std::string::npos) return at;
  const auto colon = authority.rfind(':');
  return colon != std::string::npos && !whole_number(authority.substr(colon + 1))
             ? word.find('@')
             : std::string::npos;
}

/// In a `lone_word`, a value goes on to the end unless a blank has come before it.
std::string with_secrets_masked(std::string_view text, bool lone_word) {
  std::string masked;
  while (!text.empty()) {
    const auto name =
        text.substr(0, std::ranges::find_if_not(text, is_name_character) - text.begin());
    if (name.empty()) {
      lone_word = lone_word && white_space.find(text[0]) == std::string::npos;
      masked += text[0];
      text.remove_prefix(1);
      continue;
    }
    const char before = masked.empty() ? ' ' : masked.back();
    auto rest = text.substr(name.size());
    if (is_well_known_token(name)) {
      masked += secret_mask;
      while (!rest.empty() && (is_name_character(rest[0]) || rest[0] == '.')) rest.remove_prefix(1);
    } else if (const auto gap = length_of_separator(name, rest); gap > 0 && is_secret_name(name)) {
      const auto separator = rest.substr(0, gap);
      rest.remove_prefix(gap);
      // A header's value and a quoted one may follow a blank, and hold more.
      const bool takes_line = separator.ends_with(':') && (gap > 1 || rest.starts_with(' '));
      const auto length = lone_word    ? rest.size()
                          : takes_line ? length_up_to(rest, "\n")
                                       : length_of_value(rest, before);
      masked.append(name).append(separator).append(length > 0 ? secret_mask : "");
      rest.remove_prefix(length);
    } else if (rest.starts_with("://")) {
      rest.remove_prefix(3);
      masked.append(name).append("://");
      const auto at = end_of_user(rest);
      if (at != std::string::npos) masked += secret_mask;
      if (at != std::string::npos) rest.remove_prefix(at);
    } else {
      masked += name;
    }
    text = rest;
  }
  return masked;
}

std::string masked_json_token(std::string_view token) {
  if (token.size() < 2 || token[0] != '"' || token.back() != '"') return masked_text(token);
  // Escaped quotes and line feeds would hide where a value ends, so it goes on to the string's end.
  const auto inside = token.substr(1, token.size() - 2);
  const auto masked = with_secrets_masked(inside, true);
  const auto first = masked.find(secret_mask);
  const bool is_unsure = masked != inside && inside.find('\\') != std::string::npos;
  return '"' + (is_unsure ? masked.substr(0, first + secret_mask.size()) : masked) + '"';
}

std::string with_json_masked(std::string_view text, bool in_comment) {
  std::string masked;
  std::string_view key;
  bool secret_follows = false;
  while (!text.empty()) {
    const auto token = first_json_token(text, !in_comment);
    text.remove_prefix(token.size());
    if (!in_comment && is_json_comment(token)) {
      // A member that is commented out keeps its secret, and so does prose with a stray quote.
      const auto end = token.size() - (token.starts_with("/*") && token.ends_with("*/") ? 2 : 0);
      masked.append(masked_text(with_json_masked(token.substr(0, end), true)))
          .append(token.substr(end));
    } else if (token == ":" || trim(token).empty()) {
      if (token == ":") secret_follows = is_secret_name(key);
      masked += token;
    } else {
      const bool is_value = token.find_first_of("{}[],") != 0 && token != "\"\"";
      if (secret_follows && is_value) {
        masked.append("\"").append(secret_mask).append("\"");
      } else {
        masked += token[0] == '"' ? masked_json_token(token) : std::string(token);
      }
      key = token;
      secret_follows = false;
    }
  }
  return masked;
}

}  // namespace

std::string masked_value(std::string_view name, std::string_view value) {
  return is_secret_name(name) && !value.empty() ? std::string(secret_mask) : masked_text(value);
}

std::string masked_text(std::string_view text) { return with_secrets_masked(text, false); }

std::string masked_command(const Strings& words) {
  Strings masked;
  for (const auto& word : words) masked.push_back(with_secrets_masked(word, true));
  return shell_line(masked);
}

std::string masked_json(std::string_view text) { return with_json_masked(text, false); }

}  // namespace fabricmark
