#pragma once

#include <map>
#include "model/setting_values.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// Finds the endpoints that a setting such as `from` names. It indexes the table's hosts once.
class Selector {
 public:
  explicit Selector(const EndpointTable& table);
  /// Returns the ranks that `items` name, sorted. An item is a rank, a range of ranks, HOST,
  /// HOST:DEVICE or *:DEVICE, with ranges in the names. One that matches nothing is an InputError.
  Ranks select(const Strings& items) const;

 private:
  const EndpointTable& table_;
  std::map<std::string, Ranks> hosts_;
};

/// Says for each host number whether the host is in the slice. Without a slice, all are.
std::vector<bool> hosts_in_slice(int hosts, const std::optional<HostSlice>& slice,
                                 std::int64_t seed);

}  // namespace fabricmark
