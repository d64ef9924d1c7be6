#include "launch/launch_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "host/rails.hpp"
#include "host/rdma_cards.hpp"
#include "launch/diagnosis.hpp"
#include "scenario/device_lists.hpp"

namespace fabricmark {
namespace {

constexpr int loopback_ranks = 4;

/// What is wrong with the software of a host that was reached, and the remedy; or empty.
std::string why_unfit(const Reply& reply) {
  const std::string same_build = "install one build on every host";
  if (reply.answer && reply.answer->build == own_build()) return "";
  if (reply.answer) {
    return fmt::format("fabricmark is {} there, but {} here; {}", reply.answer->build, own_build(),
                       same_build);
  }
  std::string said;
  for (const auto& line : reply.output) said += std::string(trim(line)) + " ";
  const auto says = [&](std::initializer_list<const char*> phrases) {
    return std::ranges::any_of(
        phrases, [&](const char* phrase) { return said.find(phrase) != std::string::npos; });
  };
  if (says({"unknown command \"survey\""})) return "fabricmark is an older version; " + same_build;
  if (says({"an executable", "specified executable", "execve()"})) {
    return fmt::format(
        "{} is missing or cannot be executed; install it at that path on every host, or start it "
        "from a shared file system",
        own_path());
  }
  if (!reply.timed_out && std::ranges::any_of(reply.output, blames_pmix))
    return "Slurm cannot use PMIx; install the PMIx library, or give --launcher mpirun";
  if (says({"error while loading shared libraries"}))
    return gist_of(reply.output) + "; install that library, or set LD_LIBRARY_PATH here";
  if (says({"orted: command not found", "prted: command not found", "orted: not found",
            "prted: not found", "orted: No such file", "prted: No such file"})) {
    return "Open MPI is not on the PATH that ssh gives; install it, or give mpirun's full path "
           "with --launcher";
  }
  return "";
}

void refuse_unfit(const std::vector<Reply>& replies) {
  std::map<std::string, Strings> hosts_by_cause;
  for (const Reply& reply : replies) {
    if (const auto cause = why_unfit(reply); !cause.empty())
      hosts_by_cause[cause].push_back(reply.host);
  }
  Strings causes;
  for (const auto& [cause, hosts] : hosts_by_cause)
    causes.push_back(fmt::format("on {}, {}", fold_names(hosts), cause));
  if (!causes.empty()) throw RunError(join(causes, "; ") + "; or leave hosts out with --exclude");
}

/// Several hosts that all lack a NIC are likelier a misspelling than all broken.
void refuse_misspelt(const std::vector<const Reply*>& alive, const Scenario& scenario) {
  const auto& troubles = alive[0]->answer->troubles;
  if (alive.size() == 1 && troubles.size() < scenario.run.devices.size()) return;
  for (const NicTrouble& trouble : troubles) {
    if (std::ranges::count(scenario.run.devices, trouble.name) == 0) continue;
    const auto lacks_it = [&](const Reply* reply) {
      return std::ranges::any_of(reply->answer->troubles, [&](const NicTrouble& each) {
        return each.unknown && each.name == trouble.name;
      });
    };
    if (!std::ranges::all_of(alive, lacks_it)) continue;
    throw InputError(fmt::format("{}: no host has {}; {} says: {}", scenario.places.of("devices"),
                                 trouble.name, alive[0]->host, trouble.cause));
  }
}

/// A host whose RDMA driver has not loaded is absent. If no host has one, the run is refused.
void note_driverless(const std::vector<const Reply*>& alive, const Strings& devices,
                     Roster& roster) {
  std::map<std::string, Strings> cards_by_host;
  for (const Reply* reply : alive) cards_by_host[reply->answer->host] = reply->answer->driverless;
  if (std::ranges::none_of(alive, [](const Reply* reply) { return reply->answer->has_rdma; }))
    refuse_driverless(cards_by_host);
  const DeviceLists lists(devices);
  for (const Reply* reply : alive) {
    const Answer& answer = *reply->answer;
    if (answer.driverless.empty()) continue;
    for (const auto& device : devices.empty() ? Strings{""} : lists.of(answer.host)) {
      roster.absent.emplace(
          answer.host + ":" + device,
          "no driver offers its RDMA NICs, such as PCI device " + answer.driverless[0]);
    }
  }
}

void seat_named_nics(const Answer& answer, const Strings& devices, Roster& roster) {
  for (std::int32_t rail = 0; rail < std::ssize(devices); ++rail) {
    const auto key = answer.host + ":" + devices[rail];
    const auto trouble = std::ranges::find(answer.troubles, devices[rail], &NicTrouble::name);
    // What follows a semicolon is a remedy, and the finding has its own.
    if (trouble != answer.troubles.end())
      roster.absent.emplace(key, trouble->cause.substr(0, trouble->cause.find(';')));
    if (!answer.error.empty()) roster.absent.emplace(key, answer.error);
    if (!roster.absent.contains(key))
      roster.seats.push_back({answer.host, devices[rail], rail, std::nullopt, ""});
  }
}

void seat_compute_nics(const Inventory& host, const std::string& error, Roster& roster) {
  for (const Candidate& nic : host.nics) {
    if (nic.is_taken()) roster.seats.push_back({host.host, nic.name, nic.rail, std::nullopt, ""});
  }
  if (std::ranges::any_of(host.nics, &Candidate::is_taken)) return;
  for (const Candidate& nic : host.nics)
    roster.absent.emplace(host.host + ":" + nic.name, nic.why_left_out());
  if (host.nics.empty())
    roster.absent.emplace(host.host + ":",
                          error.empty() ? "it has no RDMA device, but other hosts do" : error);
}

void seat_hosts(const std::vector<const Reply*>& alive, const Strings& devices, bool one_host,
                Roster& roster) {
  std::vector<Inventory> hosts;
  hosts.reserve(alive.size());
  for (const Reply* reply : alive)
    hosts.push_back({reply->answer->host, 0, reply->answer->rdma_ports});
  const bool has_rdma = std::ranges::any_of(hosts, [](auto& host) { return !host.nics.empty(); });
  if (has_rdma) match_rails(hosts);
  const DeviceLists lists(devices);
  for (std::size_t index = 0; index < alive.size(); ++index) {
    const Answer& answer = *alive[index]->answer;
    const auto before = std::ssize(roster.seats);
    if (!devices.empty()) {
      seat_named_nics(answer, lists.of(answer.host), roster);
    } else if (has_rdma) {
      seat_compute_nics(hosts[index], answer.error, roster);
    } else {
      // Each rank finds its host's only interface, or says that there are several.
      for (int rail = 0; rail < (one_host ? loopback_ranks : 1); ++rail)
        roster.seats.push_back({answer.host, one_host ? "lo" : "nic0", rail, std::nullopt, ""});
    }
    if (const auto ranks = std::ssize(roster.seats) - before; ranks > 0)
      roster.hosts.push_back({alive[index]->host, ranks});
  }
}

RunError too_little_left(const Roster& roster) {
  Strings parts;
  for (const auto& [part, cause] : roster.absent) parts.push_back(part);
  if (parts.empty()) return RunError("one NIC is left, and a run needs two; exclude fewer hosts");
  const auto& [part, cause] = *roster.absent.find(*std::ranges::min_element(parts, natural_less));
  return RunError(fmt::format(
      "nothing can be measured without {} ({}: {}); check the names, and that ssh reaches the "
      "hosts without a password and their NICs are up",
      fold_names(parts), part, cause));
}

}  // namespace

void refuse_doubles(const std::vector<Reply>& replies, const Scenario& scenario) {
  StringMap asked_as;
  for (const Reply& reply : replies) {
    const auto [first, is_new] = asked_as.emplace(reply.own_name(), reply.host);
    if (is_new) continue;
    throw InputError(fmt::format(
        "{}: {} and {} both call themselves {}; list each host once, and give each a name of its "
        "own",
        scenario.places.of("hosts"), first->second, reply.host, first->first));
  }
}

bool outlives_hosts(const Scenario& scenario) {
  return scenario.run.acceptance || std::ranges::any_of(scenario.cases, &Case::is_soak);
}

Roster make_roster(const std::vector<Reply>& replies, const Scenario& scenario) {
  // A run that has lost a host goes on without it, whatever ails it.
  const bool goes_on = scenario.run.resume && outlives_hosts(scenario);
  const auto has_other_build = [](const Reply& each) {
    return each.answer && each.answer->build != own_build();
  };
  if (!goes_on || std::ranges::any_of(replies, has_other_build)) refuse_unfit(replies);
  Roster roster;
  roster.absent = scenario.run.absent;
  roster.unconfirmed = scenario.run.unconfirmed;
  const bool network_works = reached_another_host(replies);
  std::vector<const Reply*> alive;
  for (const Reply& reply : replies) {
    const auto& name = reply.answer ? reply.answer->host : reply.own_name();
    roster.expected.push_back(name);
    if (reply.answer) {
      alive.push_back(&reply);
    } else if (!roster.absent.contains(name)) {
      roster.absent[name] = why_silent(reply, scenario.run.launch_timeout);
      if (!network_works || !seems_dead(reply)) roster.unconfirmed.push_back(name);
    }
  }
  if (alive.empty()) throw too_little_left(roster);
  if (forbids_tcp_fallback(scenario)) note_driverless(alive, scenario.run.devices, roster);
  refuse_misspelt(alive, scenario);
  const bool one_host = replies.size() == 1;
  seat_hosts(alive, scenario.run.devices, one_host, roster);
  if (one_host && roster.seats.size() == 1) {
    const Seat only = roster.seats[0];
    roster.shared_devices = DeviceLists(scenario.run.devices).of(alive[0]->answer->host);
    if (roster.shared_devices.empty()) roster.shared_devices.push_back(only.device);
    roster.shared_devices.push_back(only.device);
    roster.seats.push_back(only);
    roster.hosts[0].ranks = 2;
  }
  if (roster.seats.size() < 2) throw too_little_left(roster);
  return roster;
}

}  // namespace fabricmark
