#pragma once

#include <map>

#include "blame/nic_side.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

/// A NIC was too slow one way to be cleared, though no fault was shown.
struct Shortfall {
  std::int32_t case_id{};
  /// This is of a healthy NIC's rate. There is none if our own congestion may have set it.
  std::optional<std::int32_t> percent{};
};

/// The shortfalls that a run leaves standing. A pass in another case answers one, unless it had
/// smaller messages, which do not fill a link.
class Shortfalls {
 public:
  void add_case(const CaseTally& tally, const Judgement& judgement);
  std::optional<Shortfall> of(NicSide side) const;

 private:
  /// The best that a side did with the largest messages.
  struct Best {
    std::int64_t size{};
    std::optional<Shortfall> shortfall{};
  };

  /// The key is the NicSide::index.
  std::map<std::size_t, Best> sides_;
};

}  // namespace fabricmark
