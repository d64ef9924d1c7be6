#pragma once

// A NIC or link is cleared once a case has shown that it is healthy.

#include "base/containers.hpp"
#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// The strongest reference that each side of each NIC has met, or else how near it came.
class Clearances {
 public:
  void add(NicSide side, Reference reference);
  void add_shortfall(NicSide side, std::optional<std::int32_t> percent);
  void add(const std::vector<ClearanceRecord>& records);

  Reference of(NicSide side) const {
    return side.index() < sides_.size() ? sides_[side.index()].met : Reference::none;
  }
  std::vector<ClearanceRecord> records(std::int32_t case_id) const;

 private:
  struct Side {
    Reference met{};
    bool fell_short{};
    std::optional<std::int32_t> percent{};
  };

  Side& at(NicSide side);

  std::vector<Side> sides_;
};

/// A link is bad if any case says so, and else good if any does. Its bytes add up.
class LinkCoverage {
 public:
  void add(const std::vector<LinkVerdict>& records);
  std::vector<LinkVerdict> records() const { return values_of(links_); }

 private:
  std::map<Strings, LinkVerdict> links_;
};

/// Returns the NICs whose rate the case held to a stated limit, to their ceiling, to the run
/// that is retested, or to two other hosts, and those that fell short of one of the last three.
std::vector<ClearanceRecord> clear_nics(const CaseTally& tally, const Case& asked,
                                        const PathEvidence& evidence,
                                        const Conclusions& conclusions);

/// Returns a row for each known link, if the case tried them or accuses one, or if one that is
/// known to be narrow or slow may be why it missed a limit.
std::vector<LinkVerdict> clear_links(const CaseTally& tally, const PathEvidence& evidence,
                                     const Conclusions& conclusions, bool missed_a_limit);

}  // namespace fabricmark
