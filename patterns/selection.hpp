#pragma once

#include <map>
#include "patterns/grid.hpp"

namespace fabricmark {

/// The ranks that `items` name, rising. An item is a rank, a range of ranks, HOST, HOST:DEVICE or
/// *:DEVICE, with ranges in the names. A name that matches nothing is an InputError.
Ranks select_endpoints(const Grid& grid, const Strings& items);

/// The same, for many selections on one grid.
class Selector {
 public:
  explicit Selector(const Grid& grid);
  Ranks select(const Strings& items) const;

 private:
  const Grid& grid_;
  std::map<std::string, Ranks> hosts_;
};

/// The two sides of "FROM->TO". Throws an InputError.
std::pair<std::string, std::string> split_flow(std::string_view text);

}  // namespace fabricmark
