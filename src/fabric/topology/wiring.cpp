#include "fabric/topology/wiring.hpp"

#include <fmt/core.h>

#include <tuple>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

bool is_same_port(const CableEnd& one, const CableEnd& other) {
  return one.name == other.name && lower_case(one.port) == lower_case(other.port);
}

void merge_address(CableEnd& known, const CableEnd& again) {
  if (known.address.empty()) known.address = again.address;
  if (again.address.empty() || again.address == known.address) return;
  throw InputError(fmt::format("{} has the addresses {} and {}; keep one", known.text(),
                               known.address, again.address));
}

/// `near` is on the cable `known`, so `far` must be its other end.
void merge_cable(Cables::Cable& known, const CableEnd& near, const CableEnd& far) {
  const bool same_way = is_same_port(known.first, near);
  CableEnd& known_far = same_way ? known.second : known.first;
  if (!is_same_port(known_far, far)) {
    throw InputError(fmt::format("{} is cabled to {} and to {}; keep one line", near.text(),
                                 known_far.text(), far.text()));
  }
  merge_address(same_way ? known.first : known.second, near);
  merge_address(known_far, far);
}

}  // namespace

void Cables::add(const CableEnd& one, const CableEnd& other) {
  if (is_same_port(one, other))
    throw InputError(one.text() + " is cabled to itself; correct one of the ends");
  if (std::ssize(cables_) >= most_names)
    throw InputError(fmt::format("names more than {} cables; split the file", most_names));
  std::vector<Strings> keys;
  for (const auto& [near, far] : {std::tie(one, other), std::tie(other, one)}) {
    if (near.port.empty() && !far.port.empty()) continue;
    keys.push_back({near.name, lower_case(near.port), near.port.empty() ? far.name : ""});
    if (const auto found = positions_.find(keys.back()); found != positions_.end())
      return merge_cable(cables_[found->second], near, far);
  }
  for (auto& key : keys) positions_.emplace(std::move(key), cables_.size());
  cables_.emplace_back(one, other);
}

}  // namespace fabricmark
