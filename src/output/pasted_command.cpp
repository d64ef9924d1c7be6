#include "output/pasted_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/printable.hpp"
#include "base/secrets.hpp"
#include "output/screen.hpp"

namespace fabricmark {
namespace {

bool is_a_long_plain_list(const std::string& word) {
  return word.size() > 2 * screen_width && word.find(",,") == std::string::npos &&
         word.find(',') != std::string::npos && word.back() != ',' && word.front() != ',' &&
         std::ranges::all_of(word, [](unsigned char each) {
           return std::isalnum(each) != 0 ||
                  std::string_view(",.:=_-").find(each) != std::string::npos;
         });
}

/// Takes the items from `next` on that count upwards in one number, and writes them as one word.
std::string take_braced_range(const Strings& items, std::size_t& next) {
  const std::string& first = items[next++];
  if (next == items.size()) return first;
  const auto differs =
      static_cast<std::size_t>(std::ranges::mismatch(first, items[next]).in1 - first.begin());
  const auto begin = differs == 0 ? 0 : first.find_last_not_of(decimal_digits, differs - 1) + 1;
  const auto end = std::min(first.find_first_not_of(decimal_digits, begin), first.size());
  const auto digits = first.substr(begin, end - begin);
  const auto lowest = whole_number(digits);
  if (!lowest || digits.size() > 9) return first;
  const auto spelled = [&](std::int64_t number) {
    return fmt::format("{:0{}}", number, digits.size());
  };
  const auto with = [&](const std::string& text) {
    return first.substr(0, begin) + text + first.substr(end);
  };
  auto highest = *lowest;
  for (; next < items.size() && items[next] == with(spelled(highest + 1)); ++next) ++highest;
  return highest == *lowest ? first : with("{" + digits + ".." + spelled(highest) + "}");
}

std::string list_by_its_ranges(const std::string& list) {
  const Strings items = split(list, ',');
  Strings ranges;
  for (std::size_t next = 0; next < items.size();) ranges.push_back(take_braced_range(items, next));
  return "$(echo " + join(wrap_text(join(ranges, " "), screen_width - 20), " \\\n  ") +
         " | tr ' ' ,)";
}

}  // namespace

std::string command_to_paste(const Strings& words) {
  auto line = printable(masked_command(words)) + " ";
  for (const auto& word : words) {
    if (is_a_long_plain_list(word))
      line =
          replaced(line, fmt::format(" {} ", word), fmt::format(" {} ", list_by_its_ranges(word)));
  }
  line.pop_back();
  return line;
}

}  // namespace fabricmark
