#pragma once

#include "model/verdicts.hpp"

namespace fabricmark {

/// What one direction of a cable between switches carried in one case. Its ends are named as in
/// `LinkVerdict`.
struct LinkRateRecord {
  std::int32_t case_id{};
  std::string switch_name;
  std::string port;
  std::string peer_switch;
  std::string peer_port;
  double gbps{};

  static constexpr const char* table = "verdicts/link_rates";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = LinkRateRecord;
    return std::tuple{
        case_column<R>(),
        column("switch", &R::switch_name, "", "the sending end, as in `verdicts/links`"),
        column("port", &R::port, "", "likewise"),
        column("peer_switch", &R::peer_switch, "", "the receiving end"),
        column("peer_port", &R::peer_port, "", "likewise"),
        column("gbps", &R::gbps, "Gb/s",
               "the fastest flow that is known to have crossed it, of those that had their NICs to "
               "themselves; retests count"),
    };
  }
};

}  // namespace fabricmark
