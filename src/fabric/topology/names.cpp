#include "fabric/topology/names.hpp"

#include <algorithm>
#include <cctype>

#include "base/host_names.hpp"

namespace fabricmark {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

std::string without_leading_zeros(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    const bool follows_zero =
        plain.ends_with('0') && (plain.size() == 1 || !is_decimal_digit(plain[plain.size() - 2]));
    if (follows_zero && is_decimal_digit(c)) plain.pop_back();
    plain += c;
  }
  return plain;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

}  // namespace

std::string port_key(std::string_view port) {
  static const StringMap long_kinds{{"port", ""},
                                    {"et", "ethernet"},
                                    {"eth", "ethernet"},
                                    {"gi", "gigabitethernet"},
                                    {"te", "tengige"},
                                    {"tengigabitethernet", "tengige"},
                                    {"twe", "twentyfivegige"},
                                    {"fo", "fortygige"},
                                    {"fortygigabitethernet", "fortygige"},
                                    {"hu", "hundredgige"},
                                    {"hundredgigabitethernet", "hundredgige"},
                                    {"fh", "fourhundredgige"}};
  auto key = lower_case(port);
  std::erase(key, ' ');
  key = without_leading_zeros(key);
  const auto number = key.find_first_of(decimal_digits);
  // A switch may have Ethernet0 beside its management port eth0.
  if (number == std::string::npos || key == "eth0") return key;
  const auto kind = long_kinds.find(key.substr(0, number));
  return kind != long_kinds.end() ? kind->second + key.substr(number) : key;
}

std::string plain_port(const std::string& port) {
  auto key = port_key(port);
  // pandas writes a column of numbers so if it has an empty cell.
  if (key.ends_with(".0")) key.resize(key.size() - 2);
  return whole_number(key) ? key : port;
}

std::string device_key(std::string_view device) {
  auto key = lower_case(device);
  std::ranges::replace(key, '/', ':');
  if (key.size() > 2 && key.ends_with(":1")) key.resize(key.size() - 2);
  return key;
}

std::string device_key(std::string_view device, std::optional<std::int32_t> port) {
  auto key = device_key(device);
  if (port > 1 && !key.empty() && key.find(':') == std::string::npos)
    key += ":" + std::to_string(*port);
  return key;
}

std::string form_of(std::string_view name) {
  std::string form;
  for (const char c : lower_case(name)) {
    if (!is_decimal_digit(c)) {
      form += c;
    } else if (!form.ends_with('#')) {
      form += '#';
    }
  }
  return form;
}

std::optional<std::string> hardware_id(std::string_view text) {
  constexpr std::size_t guid_digits = 16;
  constexpr std::size_t mac_digits = 12;
  auto digits = lower_case(trim(text));
  if (is_guid(digits) && digits.size() <= guid_digits + 2) {
    digits.replace(0, 2, guid_digits + 2 - digits.size(), '0');
  } else {
    std::erase_if(digits, [](char c) { return c == ':' || c == '-' || c == '.'; });
  }
  if (digits.find_first_not_of("0123456789abcdef") != std::string::npos ||
      digits.find_first_not_of('0') == std::string::npos)
    return std::nullopt;
  if (digits.size() == guid_digits) return "0x" + digits;
  if (digits.size() != mac_digits) return std::nullopt;
  for (auto at = mac_digits - 2; at > 0; at -= 2) digits.insert(at, ":");
  return digits;
}

std::optional<std::string> id_in_name(std::string_view name) {
  return hardware_id(starts_with_any(name, {"S-", "s-"}) ? name.substr(2) : name);
}

std::string switch_key(std::string_view name) {
  auto key = lower_case(trim(name));
  if (key.starts_with("mf0;")) key = key.substr(4, key.find(':') - 4);
  key = without_leading_zeros(forms_of_name(key).back());
  // A mark between two numbers keeps leaf1-11 from leaf11-1.
  std::string plain;
  for (std::size_t at = 0; at < key.size(); ++at) {
    if (std::string_view("-_ ").find(key[at]) == std::string_view::npos) {
      plain += key[at];
    } else if (at > 0 && is_decimal_digit(key[at - 1]) && is_decimal_digit(key[at + 1])) {
      plain += '-';
    }
  }
  return plain;
}

bool is_named_like_nic(std::string_view port) {
  static const Strings interfaces{"eth#", "ib#", "em#", "p#p#", "bond#", "nic#", "rail#"};
  const auto form = form_of(port);
  return std::ranges::count(interfaces, form) > 0 ||
         starts_with_any(form, {"mlx#_",   "hca#",   "hca-#", "hfi#_", "qib#",   "mthca#", "irdma#",
                                "bnxt_re", "ionic_", "rxe#",  "efa_",  "rdmap#", "roce",   "ibp#",
                                "ibs#",    "ibo#",   "eno#",  "ens#",  "enp#",   "enx"});
}

bool is_named_like_switch_port(std::string_view port) {
  constexpr std::int64_t most_nics_of_host = 16;
  if (is_named_like_nic(port)) return false;
  const auto key = port_key(port);
  const auto form = form_of(key);
  return whole_number(key) > most_nics_of_host || form.find("#/#") != std::string::npos ||
         starts_with_any(form, {"swp#", "sw#p#", "ethernet#", "etp#"});
}

bool has_word(std::string_view name, const Strings& words) {
  auto letters = lower_case(name);
  std::ranges::replace_if(
      letters, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  return std::ranges::any_of(split(letters, ' '), [&](const std::string& word) {
    return std::ranges::count(words, word) > 0;
  });
}

}  // namespace fabricmark
