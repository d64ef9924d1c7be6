#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace fabricmark {

inline constexpr std::int64_t most_names = 1'000'000;

/// Slurm's range syntax: "gpu[01-03],login" gives gpu01, gpu02, gpu03, login.
Strings expand_names(std::string_view text);

/// Writes names in Slurm's range syntax, sorted and without repeats.
std::string fold_names(const Strings& names);

/// Checks `text` as expand_names does, without the cost of making the names.
std::int64_t count_names(std::string_view text);

/// Bounds what all the ranges of one file stand for, repeats included.
class NameBudget {
 public:
  /// Throws an InputError without a place once there are more than `most_names`.
  void spend(std::int64_t names);

 private:
  std::int64_t spent_ = 0;
};

/// "0-2,8" gives 0, 1, 2, 8.
std::vector<int> expand_numbers(std::string_view text);

/// Writes numbers as ranges, sorted and without repeats.
std::string fold_numbers(std::vector<int> numbers);

/// Does as fold_numbers, but shortens an even stride to "0,8,...,1016".
std::string fold_strided(std::vector<int> numbers);

}  // namespace fabricmark
