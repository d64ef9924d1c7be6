#include "job/size_distribution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "job/job_limits.hpp"
#include "text/lines.hpp"

namespace fabricmark {

SizeDistribution::SizeDistribution(const TrafficText& file) {
  const auto rows = rows_in_order(lines_of(file.path, std::string(file.text)));
  for (const TableRow& row : rows) {
    Strings cells = row.fields;
    std::erase(cells, "");
    if (cells.size() == 1) cells = split_words(cells[0]);
    // Some files have a column of ones between the two.
    const bool has_both = cells.size() == 2 || (cells.size() == 3 && cells[1] == "1");
    const double bytes = has_both ? number_in(cells[0]).value_or(-1) : -1;
    const double share = has_both ? number_in(replaced(cells.back(), "%", "")).value_or(-1) : -1;
    const bool is_heading = &row == rows.data() && !cells.empty() && !number_in(cells[0]);
    if (is_heading) continue;
    if (bytes < 0 || bytes > largest_transfer || share < 0)
      throw InputError(row.place +
                       ": this is not a size in bytes and a cumulative share; write it like "
                       "\"10000 15\"");
    if (points_.empty()) points_.push_back({bytes, 0});
    if (bytes < points_.back().bytes || share < points_.back().share)
      throw InputError(row.place +
                       ": the size or the share is below the one before; sort the lines, and make "
                       "the shares cumulative");
    points_.push_back({bytes, share});
  }
  if (points_.empty()) throw InputError(file.path + ": has no sizes; give a file that lists some");
  const double whole = points_.back().share;
  constexpr double rounding = 1e-4;
  if (std::abs(whole - 1) > rounding && std::abs(whole / 100 - 1) > rounding)
    throw InputError(
        fmt::format("{}: the shares end at {}; end them at 100 or 1, or get the whole file",
                    rows.back().place, whole));
  for (std::size_t at = 1; at < points_.size(); ++at) {
    const Point& before = points_[at - 1];
    Point& its = points_[at];
    its.share /= whole;
    its.sum = before.sum + (its.share - before.share) * (its.bytes + before.bytes) / 2;
  }
  if (mean() < 1)
    throw InputError(file.path + ": the mean size is under one byte; give the sizes in bytes");
}

double SizeDistribution::sum_up_to(double share) const {
  const auto after = std::ranges::upper_bound(points_, share, {}, &Point::share);
  const Point& before = *std::prev(after);
  if (after == points_.end()) return before.sum;
  const double part = share - before.share;
  const double bytes =
      before.bytes + (after->bytes - before.bytes) * part / (after->share - before.share);
  return before.sum + part * (before.bytes + bytes) / 2;
}

}  // namespace fabricmark
