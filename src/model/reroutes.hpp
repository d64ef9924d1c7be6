#pragma once

#include <optional>
#include <string>

#include "model/row_keys.hpp"

namespace fabricmark {

/// Entries of a forwarding table that were not as before when the table was read again.
struct RerouteRecord {
  std::int32_t window{};
  std::string switch_name{};
  std::optional<std::int32_t> port{};
  std::string lids{};

  static constexpr const char* table = "fabric/reroutes";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = RerouteRecord;
    return std::tuple{
        column("window", &R::window, "", "the row of `windows` after which the tables were read"),
        column("switch", &R::switch_name, "",
               "a switch whose table differed; empty in the row that each reading begins with"),
        column("port", &R::port, "", "the port by which the packets now leave; null if unknown"),
        column("lids", &R::lids, "", "their destinations, as in 3,7-9")};
  }
};

}  // namespace fabricmark
