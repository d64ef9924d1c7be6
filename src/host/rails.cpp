#include "host/rails.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/ranges.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

using Nics = std::vector<Candidate*>;

/// A host with a dead GPU or a dead port misjudges its NICs, so like hosts outvote it.
void vote_on_roles(std::vector<Inventory>& hosts) {
  std::map<std::string, std::map<std::string, int>> votes;
  const auto slot_and_model = [](const Candidate& nic) { return nic.position + nic.model; };
  for (const auto& host : hosts) {
    for (const auto& nic : host.nics) {
      if (!nic.position.empty()) ++votes[slot_and_model(nic)][nic.other_role];
    }
  }
  for (auto& host : hosts) {
    for (auto& nic : host.nics) {
      auto& ballots = votes[slot_and_model(nic)];
      for (const auto& [role, count] : ballots) {
        if (count > ballots.at(nic.other_role)) nic.other_role = role;
      }
    }
  }
}

/// Who starts a rank for every active port of every host means to test them all.
void take_all_if_launched_so(std::vector<Inventory>& hosts) {
  const auto has_rank_for_each = [](const Inventory& host) {
    return host.ranks == std::ranges::count(host.nics, "", &Candidate::problem);
  };
  if (!std::ranges::all_of(hosts, has_rank_for_each)) return;
  for (auto& host : hosts) {
    for (auto& nic : host.nics) nic.other_role.clear();
  }
}

/// A host's compute NICs, including those that are down, since they keep their rails.
Nics compute_nics(Inventory& host) {
  Nics nics;
  for (auto& nic : host.nics) {
    if (nic.other_role.empty()) nics.push_back(&nic);
  }
  return nics;
}

/// Succeeds if `mark` leads each of `nics` to one of `model`, and no two to the same.
bool match_by(std::string Candidate::*mark, const Nics& nics, const Nics& model) {
  std::vector<int> rails;
  for (const Candidate* nic : nics) {
    const auto same = [&](const Candidate* other) { return other->*mark == nic->*mark; };
    const auto rail = static_cast<int>(std::ranges::find_if(model, same) - model.begin());
    if ((nic->*mark).empty() || std::ranges::count_if(model, same) != 1 ||
        std::ranges::count(rails, rail) > 0) {
      return false;
    }
    rails.push_back(rail);
  }
  for (std::size_t index = 0; index < nics.size(); ++index) nics[index]->rail = rails[index];
  return true;
}

std::vector<int> rails_in_use(const Nics& nics) {
  std::vector<int> rails;
  for (const Candidate* nic : nics) {
    if (nic->is_taken()) rails.push_back(nic->rail);
  }
  return rails;
}

void number_in_order(const Nics& nics) {
  for (std::size_t index = 0; index < nics.size(); ++index)
    nics[index]->rail = static_cast<int>(index);
}

/// Returns false if the rails are a guess.
bool match_host(const Nics& nics, const Nics& model) {
  number_in_order(nics);
  if (match_by(&Candidate::subnet, nics, model)) return true;
  const bool matched = nics.size() == model.size() || match_by(&Candidate::position, nics, model) ||
                       match_by(&Candidate::name, nics, model);
  const auto ours = rails_in_use(nics);
  const auto theirs = rails_in_use(model);
  const bool meet = std::ranges::find_first_of(ours, theirs) != ours.end();
  if (ours.size() != theirs.size() || (matched && meet)) return matched;
  // As many ports work, but other ones: the cables were put into other sockets.
  auto rail = theirs.begin();
  for (Candidate* nic : nics) nic->rail = nic->is_taken() ? *rail++ : -1;
  return true;
}

/// A port that is down on every host is no rail. Returns how many rails remain.
int drop_unused_rails(std::vector<Inventory>& hosts) {
  std::set<int> used;
  for (const auto& host : hosts) {
    for (const auto& nic : host.nics) {
      if (nic.is_taken()) used.insert(nic.rail);
    }
  }
  for (auto& host : hosts) {
    for (auto& nic : host.nics) {
      const bool on_rail = nic.other_role.empty() && used.contains(nic.rail);
      nic.rail = on_rail ? static_cast<int>(std::distance(used.begin(), used.find(nic.rail))) : -1;
    }
    std::stable_sort(host.nics.begin(), host.nics.end(), [](auto& a, auto& b) {
      return static_cast<unsigned>(a.rail) < static_cast<unsigned>(b.rail);
    });
  }
  return static_cast<int>(used.size());
}

/// Each remark is what goes before the host's name, and what goes after it.
using Remarks = std::map<std::pair<std::string, std::string>, Strings>;

void remark_on(const Inventory& host, int rails, Remarks& remarks) {
  std::map<std::string, Strings> names_by_role;
  for (const auto& nic : host.nics) {
    if (nic.problem.empty() && !nic.other_role.empty())
      names_by_role[nic.other_role].push_back(nic.name);
  }
  for (const auto& [role, names] : names_by_role)
    remarks[{"left out " + fold_names(names) + " on ", ": " + role}].push_back(host.host);
  for (int rail = 0; rail < rails; ++rail) {
    const auto nic = std::ranges::find(host.nics, rail, &Candidate::rail);
    if (nic != host.nics.end() && nic->is_taken()) continue;
    remarks[{fmt::format("rail {} has no NIC on ", rail),
             nic == host.nics.end() ? "" : fmt::format(" ({}: {})", nic->name, nic->problem)}]
        .push_back(host.host);
  }
}

}  // namespace

Strings match_rails(std::vector<Inventory>& hosts) {
  vote_on_roles(hosts);
  take_all_if_launched_so(hosts);
  Nics model;
  for (auto& host : hosts) {
    const auto fullness = [](const Nics& nics) {
      return std::pair(nics.size(), rails_in_use(nics).size());
    };
    if (auto nics = compute_nics(host); fullness(nics) > fullness(model)) model = std::move(nics);
  }
  number_in_order(model);
  Remarks remarks;
  for (auto& host : hosts) {
    if (match_host(compute_nics(host), model)) continue;
    remarks[{"the rails of ",
             " are a guess: fewer NICs than elsewhere, and none alike in subnet, slot or name"}]
        .push_back(host.host);
  }
  const int rails = drop_unused_rails(hosts);
  for (const auto& host : hosts) remark_on(host, rails, remarks);
  Strings notes;
  for (const auto& [around, names] : remarks)
    notes.push_back(around.first + fold_names(names) + around.second);
  return notes;
}

std::vector<Candidate> choose_alone(const HostNics& nics, int ranks) {
  std::vector<Inventory> hosts{{host_name(), ranks, find_candidates(nics)}};
  match_rails(hosts);
  return hosts[0].nics;
}

}  // namespace fabricmark
