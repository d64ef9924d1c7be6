#pragma once

#include <map>
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// The ranks that `items` name, rising. An item is a rank, a range of ranks, HOST, HOST:DEVICE or
/// *:DEVICE, with ranges in the names. A name that matches nothing is an InputError.
Ranks select_endpoints(const EndpointTable& table, const Strings& items);

/// The same, for many selections on one grid.
class Selector {
 public:
  explicit Selector(const EndpointTable& table);
  Ranks select(const Strings& items) const;

 private:
  const EndpointTable& table_;
  std::map<std::string, Ranks> hosts_;
};

/// "20-50%" gives 0.2 and 0.5. Throws an InputError.
std::pair<double, double> parse_slice(std::string_view text);

/// By host number. An empty `slice` has them all.
std::vector<bool> hosts_in_slice(int hosts, const std::string& slice, std::int64_t seed);

/// The two sides of "FROM->TO". Throws an InputError.
std::pair<std::string, std::string> split_flow(std::string_view text);

}  // namespace fabricmark
