#pragma once

#include <map>
#include "model/setting_values.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

/// Returns the ranks that `items` name, sorted. An item is a rank, a range of ranks, HOST,
/// HOST:DEVICE or
/// *:DEVICE, with ranges in the names. A name that matches nothing is an InputError.
Ranks select_endpoints(const EndpointTable& table, const Strings& items);

/// Makes many such selections from one table, and indexes its hosts once.
class Selector {
 public:
  explicit Selector(const EndpointTable& table);
  Ranks select(const Strings& items) const;

 private:
  const EndpointTable& table_;
  std::map<std::string, Ranks> hosts_;
};

/// Says for each host number whether the host is in the slice. Without a slice, all are.
std::vector<bool> hosts_in_slice(int hosts, const std::optional<HostSlice>& slice,
                                 std::int64_t seed);

}  // namespace fabricmark
