#pragma once

// The lines and numbers of a job's file. Such a file may have millions of lines, so they are read
// one at a time.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "model/job.hpp"
#include "model/job_settings.hpp"

namespace fabricmark {

struct TrafficText {
  std::string path;
  std::string_view text;
  /// It is called now and then while a long file is read.
  std::function<void()> keep_alive{};

  InputError error_at(int line, std::string_view cause) const;
  /// Calls `visit` with the number and the text of each line that is not blank or a comment, until
  /// it returns false. An InputError from `visit` gets the line's place.
  void for_each_line(const std::function<bool(int, std::string_view)>& visit) const;
};

/// Splits at blanks, and stops at a word that begins a comment.
void split_into(std::vector<std::string_view>& words, std::string_view line);

// These throw an InputError that quotes the text.
Rank read_node(std::string_view text);
std::int64_t read_count(std::string_view text);
/// Reads a size of 0 or more, which may have a unit.
std::int64_t read_size(std::string_view text);
/// Reads a time of 0 or more, in `unit` unless it has its own.
Nanos read_start(std::string_view text, StartUnit unit);

/// Checks a transfer's ends and size, and appends it.
void add_read_transfer(Job& job, Transfer transfer);

/// Notes the unit that was taken for the file's start times.
void note_start_unit(Job& job, StartUnit unit, std::string_view why);

}  // namespace fabricmark
