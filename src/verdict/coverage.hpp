#pragma once

// What cases have cleared, added up.

#include <map>

#include "base/containers.hpp"
#include "blame/parameters.hpp"

namespace fabricmark {

/// The strongest reference that each side of each NIC has met.
class Clearances {
 public:
  void add(NicSide side, Reference reference);
  void add(const std::vector<ClearanceRecord>& records);

  Reference of(NicSide side) const {
    return side.index() < references_.size() ? references_[side.index()] : Reference::none;
  }
  std::vector<ClearanceRecord> records(std::int32_t case_id) const;

 private:
  std::vector<Reference> references_;
};

/// A link is bad if any case says so, and else good if any does.
class LinkCoverage {
 public:
  void add(const std::vector<LinkVerdict>& records);
  std::vector<LinkVerdict> records() const { return values_of(links_); }

 private:
  std::map<Strings, LinkVerdict> links_;
};

}  // namespace fabricmark
