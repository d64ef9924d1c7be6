#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "model/endpoint.hpp"

namespace fabricmark {

/// Returns for each endpoint the first that is on its cable, which may be itself.
inline std::vector<Rank> first_on_cable(const std::vector<Endpoint>& endpoints) {
  std::map<std::pair<std::string_view, std::string_view>, Rank> seen;
  std::vector<Rank> firsts;
  firsts.reserve(endpoints.size());
  for (const Endpoint& its : endpoints) {
    const auto rank = static_cast<Rank>(firsts.size());
    firsts.push_back(seen.try_emplace({its.host, its.cable}, rank).first->second);
  }
  return firsts;
}

}  // namespace fabricmark
