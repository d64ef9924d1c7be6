#include "patterns/pattern.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "patterns/selection.hpp"

namespace fabricmark {

extern const PatternKind one_to_one, ring, bisection, all_to_all, many_to_one, one_to_many, pairs,
    permutation, random_ring, uniform_random, explicit_flows;

namespace {

constexpr std::array kinds{&one_to_one,  &ring,           &bisection,     &all_to_all,
                           &many_to_one, &one_to_many,    &pairs,         &permutation,
                           &random_ring, &uniform_random, &explicit_flows};

std::vector<char> membership(const EndpointTable& table, const Strings& items,
                             const std::string& place) {
  std::vector<char> member(table.size(), items.empty() ? 1 : 0);
  if (items.empty()) return member;
  for (const Rank rank : at_place(place, [&] { return Selector(table).select(items); })) {
    member[rank] = 1;
  }
  return member;
}

Rails rails_of(const PatternSettings& settings) {
  return settings.rails == Rails::automatic ? pattern_kind(settings.name).default_rails
                                            : settings.rails;
}

}  // namespace

PatternInput::PatternInput(const EndpointTable& whole, const Workload& workload,
                           std::int64_t its_round)
    : table(whole),
      settings(workload.settings.pattern),
      origins(workload.origins),
      cross_rails(rails_of(settings) == Rails::all && !whole.rails_are_apart()),
      round(its_round),
      may_initiate(membership(whole, settings.from, origins.of("from"))),
      may_be_target(workload.settings.job.has_nodes()
                        ? may_initiate
                        : membership(whole, settings.to, origins.of("to"))) {
  const auto in_slice = hosts_in_slice(table.host_count(), settings.host_slice, settings.seed);
  for (int host = 0; host < table.host_count(); ++host) {
    if (!in_slice[host]) {
      for (const Rank rank : table.ranks_on(host)) may_initiate[rank] = may_be_target[rank] = 0;
    }
    const auto has = [&ranks = table.ranks_on(host)](const std::vector<char>& member) {
      return std::any_of(ranks.begin(), ranks.end(), [&](Rank rank) { return member[rank]; });
    };
    if (has(may_initiate)) from_hosts.push_back(host);
    if (has(may_be_target)) to_hosts.push_back(host);
    if (has(may_initiate) || has(may_be_target)) hosts.push_back(host);
  }
}

Strings pattern_names() {
  Strings names;
  for (const auto* kind : kinds) names.emplace_back(kind->name);
  return names;
}

const PatternKind& pattern_kind(std::string_view name) {
  for (const auto* kind : kinds) {
    if (kind->name == name) return *kind;
  }
  throw InputError(fmt::format("unknown pattern \"{}\"", name));
}

}  // namespace fabricmark
