#include "base/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_digits = 9;
constexpr auto npos = std::string_view::npos;

void limit(std::size_t count, std::string_view text) {
  if (count > most_names) {
    throw InputError(
        fmt::format("\"{}\" stands for more than {} names; narrow it", text, most_names));
  }
}

std::string padded(std::int64_t number, std::size_t width) {
  return fmt::format("{:0{}}", number, width);
}

/// The inside of a bracket; each number keeps the width of its range's first.
Strings expand_numerals(std::string_view list) {
  Strings numerals;
  for (const auto& range : split(list, ',')) {
    const auto ends = split(range, '-');
    const auto first = whole_number(ends.front());
    const auto last = whole_number(ends.back());
    if (ends.size() > 2 || !first || !last || ends.back().size() > most_digits || *first > *last) {
      throw InputError(
          fmt::format("\"{}\" is not a rising range; write it like 0-3 or 01-16", range));
    }
    limit(numerals.size() + static_cast<std::size_t>(*last - *first + 1), list);
    for (auto n = *first; n <= *last; ++n) numerals.push_back(padded(n, ends.front().size()));
  }
  return numerals;
}

Strings expand_one(std::string_view item) {
  Strings names{""};
  for (auto rest = item; !rest.empty();) {
    const auto open = rest.find_first_of("[]");
    for (auto& name : names) name += rest.substr(0, open);
    if (open == npos) break;
    const auto close = rest.find_first_of("[]", open + 1);
    if (rest[open] != '[' || close == npos || rest[close] != ']') {
      throw InputError(
          fmt::format("\"{}\" has an unmatched bracket; write it like gpu[01-16]", item));
    }
    const auto numerals = expand_numerals(rest.substr(open + 1, close - open - 1));
    limit(names.size() * numerals.size(), item);
    Strings longer;
    for (const auto& name : names) {
      for (const auto& numeral : numerals) longer.push_back(name + numeral);
    }
    names = std::move(longer);
    rest.remove_prefix(close + 1);
  }
  return names;
}

/// `numerals` are sorted.
std::string fold_numerals(const Strings& numerals) {
  Strings runs;
  for (std::size_t first = 0, last = 0; first < numerals.size(); first = ++last) {
    while (last + 1 < numerals.size() &&
           numerals[last + 1] == padded(std::stoll(numerals[last]) + 1, numerals[first].size())) {
      ++last;
    }
    runs.push_back(first == last ? numerals[first] : numerals[first] + "-" + numerals[last]);
  }
  return join(runs, ",");
}

/// Folds on the number that has `skipped` other numbers to its right.
std::string fold_on_number(const Strings& sorted, int skipped) {
  Strings items;
  std::map<std::pair<std::string, std::string>, Strings> families;
  for (const auto& name : sorted) {
    std::size_t begin = name.size();
    std::size_t end = 0;
    for (int i = 0; i <= skipped; ++i) {
      end = begin == 0 ? 0 : name.find_last_of(decimal_digits, begin - 1) + 1;
      begin = end == 0 ? 0 : name.find_last_not_of(decimal_digits, end - 1) + 1;
    }
    if (end == 0 || end - begin > most_digits) {
      items.push_back(name);
    } else {
      families[{name.substr(0, begin), name.substr(end)}].push_back(
          name.substr(begin, end - begin));
    }
  }
  for (const auto& [around, numerals] : families) {
    const auto middle = numerals.size() == 1 ? numerals[0] : "[" + fold_numerals(numerals) + "]";
    items.push_back(around.first + middle + around.second);
  }
  std::sort(items.begin(), items.end(), natural_less);
  return join(items, ",");
}

void sort_unique(std::vector<int>& numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

}  // namespace

Strings expand_names(std::string_view text) {
  Strings names;
  for (const auto& item : split(text, ',')) {
    if (item.empty()) {
      throw InputError(fmt::format("\"{}\" has an empty name; write it like a,b[1-4]", text));
    }
    for (auto& name : expand_one(item)) {
      if (name.find_first_of(" \t\r\n") != npos) {
        throw InputError(fmt::format("\"{}\" has a blank in it; put commas between names", item));
      }
      names.push_back(std::move(name));
    }
    limit(names.size(), text);
  }
  return names;
}

std::string fold_names(const Strings& names) {
  Strings sorted = names;
  std::sort(sorted.begin(), sorted.end(), natural_less);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  std::string shortest = fold_on_number(sorted, 0);
  for (const int skipped : {1, 2}) {
    auto other = fold_on_number(sorted, skipped);
    if (split(other, ',').size() < split(shortest, ',').size()) shortest = std::move(other);
  }
  return shortest;
}

std::vector<int> expand_numbers(std::string_view text) {
  std::vector<int> numbers;
  if (trim(text).empty()) return numbers;
  for (const auto& numeral : expand_numerals(text)) numbers.push_back(std::stoi(numeral));
  return numbers;
}

std::string fold_numbers(std::vector<int> numbers) {
  sort_unique(numbers);
  Strings numerals;
  for (const int number : numbers) numerals.push_back(std::to_string(number));
  return fold_numerals(numerals);
}

std::string fold_strided(std::vector<int> numbers) {
  sort_unique(numbers);
  if (numbers.size() > 4) {
    const int stride = numbers[1] - numbers[0];
    const auto uneven = [&](int a, int b) { return b - a != stride; };
    if (stride > 1 && std::adjacent_find(numbers.begin(), numbers.end(), uneven) == numbers.end()) {
      return fmt::format("{},{},...,{}", numbers[0], numbers[1], numbers.back());
    }
  }
  return fold_numbers(std::move(numbers));
}

}  // namespace fabricmark
