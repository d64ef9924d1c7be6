#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/ranges.hpp"
#include "cli/commands.hpp"
#include "cli/reachable_hosts.hpp"
#include "cluster/head_link.hpp"
#include "cluster/launcher_environment.hpp"
#include "cluster/result_stream.hpp"
#include "launch/head.hpp"
#include "launch/notes.hpp"
#include "preflight/usual_set_up.hpp"
#include "replay/lost_hosts.hpp"
#include "retest/partner_choice.hpp"
#include "retest/retest_scenario.hpp"
#include "signoff/sign_off_report.hpp"

namespace fabricmark {
namespace {

void check_retest_output(const RetestOptions& options, const std::string& output) {
  if (options.paths.empty() || (output.empty() && !options.lists_hosts))
    throw InputError(
        "retest needs a result file and a new one, as in: fabricmark retest run.h5 -o retest.h5");
  for (const auto& path : options.paths) {
    std::error_code missing;
    if (!std::filesystem::equivalent(path, output, missing)) continue;
    throw InputError(fmt::format(
        "--output: {} is one of the runs to retest, which the sign-off needs; name a new file",
        output));
  }
}

ExitStatus status_of_sign_off(const SignOff& merged) {
  if (merged.verdict.verdict == Verdict::fail) return ExitStatus::fail;
  if (merged.verdict.verdict == Verdict::incomplete) return ExitStatus::could_not_run;
  const auto cleared = std::ranges::count(merged.hosts, HostStanding::good, &SignedHost::standing);
  return cleared == std::ssize(merged.hosts) ? ExitStatus::pass : ExitStatus::could_not_run;
}

std::filesystem::file_time_type last_written(const std::string& path) {
  std::error_code missing;
  return std::filesystem::last_write_time(path, missing);
}

class RetestCommand {
 public:
  RetestCommand(const RetestOptions& options, const ParsedScenario& given, const SignOff& merged,
                ReachableHosts reachable, OpenParts open)
      : options_(options),
        given_(given),
        merged_(merged),
        reachable_(std::move(reachable)),
        open_(std::move(open)),
        first_(merged.runs[choose_first_run(merged, open_)].path) {
    for (const SignedHost& each : merged.hosts) standings_[each.host] = each.standing;
  }

  /// Returns the hosts that are to run, in the first run's order.
  Strings choose_hosts() {
    Strings order;
    std::set<std::string> seen;
    for (const auto& name : first_.hosts()) {
      if (seen.insert(reachable_.own_name(name)).second) order.push_back(reachable_.own_name(name));
    }
    if (const auto why = first_.why_all_hosts(); !why.empty()) return all_hosts(order, why);
    leave_out_what_cannot_run(order);
    const Strings partners = options_.partners.empty() ? find_partners(order) : given_partners();
    std::set<std::string> chosen(partners.begin(), partners.end());
    chosen.insert(open_.hosts.begin(), open_.hosts.end());
    Strings hosts;
    for (const auto& host : order) {
      if (chosen.erase(host) > 0) hosts.push_back(host);
    }
    hosts.insert(hosts.end(), chosen.begin(), chosen.end());
    if (hosts.size() < std::min<std::size_t>(order.size(), 2) && is_in_doubt()) {
      throw InputError(fmt::format(
          "{}: a retest needs two hosts or more, and {} is available; `fabricmark retest "
          "--list-hosts` "
          "outside a job prints those to ask for",
          reachable_.origin(), hosts.empty() ? "none" : "only " + hosts[0]));
    }
    return hosts;
  }

  ExitStatus run(const Strings& hosts) {
    const ScenarioSource source = retest_scenario(
        first_, at_place(first_.path(), [&] { return scenario_in(first_.command()); }), given_,
        hosts, reachable_.names());
    RankCommand command{.input = launch_input(hosts)};
    if (options_.verbose) command.options.emplace_back("--verbose");
    const TextStyle style{.verbose = options_.verbose, .colour = takes_colour(stdout)};
    announce(hosts, Screen(stdout, style));
    announce_colour(style.colour);

    const std::string& output = given_.run().output;
    const auto before = last_written(output);
    const ExitStatus status = launch_ranks(source, command, add_losses_to_file);
    if (last_written(output) == before) {
      if (status == ExitStatus::bad_input || status == ExitStatus::could_not_run) return status;
      throw RunError(
          fmt::format("this host does not see {}, which {} wrote; copy it here, and give it to "
                      "`fabricmark show` "
                      "with the earlier files",
                      output, hosts[0]));
    }
    Strings paths = options_.paths;
    paths.push_back(output);
    const SignOff now = sign_off(paths);
    const Screen screen(stdout, style);
    screen.blank_line();
    const std::string files = shell_line(paths);
    screen.unwrapped("to sign off", {"fabricmark show " + files, "fabricmark-report " + files});
    print_sign_off(stdout, style, now);
    return status_of_sign_off(now);
  }

 private:
  bool is_in_doubt() const {
    return !open_.hosts.empty() || std::ranges::any_of(open_.places, &OpenPlace::is_in_doubt);
  }

  Strings all_hosts(const Strings& order, const std::string& why) {
    if (const Strings missing = reachable_.missing_of(order); !missing.empty()) {
      throw InputError(fmt::format("{}: a retest of {} needs all its hosts, since {}; add {}",
                                   reachable_.origin(), first_.path(), why, fold_names(missing)));
    }
    print_note(fmt::format("the retest takes all hosts of {}, since {}", first_.path(), why));
    return order;
  }

  void leave_out_what_cannot_run(const Strings& order) {
    const std::set<std::string> in_first(order.begin(), order.end());
    Strings strangers;
    std::erase_if(open_.hosts, [&](const std::string& host) {
      if (!in_first.contains(host)) strangers.push_back(host);
      return !in_first.contains(host);
    });
    if (!strangers.empty()) {
      print_note(
          fmt::format("{0} was not in {1}, whose scenario this repeats; retest it with --only",
                      fold_names(strangers), first_.path()));
    }
    const Strings missing = reachable_.missing_of(open_.hosts);
    if (missing.empty()) return;
    std::erase_if(open_.hosts, [&](const std::string& host) { return !reachable_.has(host); });
    if (!options_.only.empty() || !is_in_doubt()) {
      throw InputError(fmt::format("{}: leaves out {}, which is to be retested; add it",
                                   reachable_.origin(), fold_names(missing)));
    }
    print_note(fmt::format("{}: leaves out {}, which stays as it is", reachable_.origin(),
                           fold_names(missing)));
  }

  Strings given_partners() {
    Strings partners = at_place("--partners", [&] {
      return reachable_.own_names(expand_names(join(options_.partners, ",")));
    });
    for (const auto& host : partners) {
      const auto known = standings_.find(host);
      if (known != standings_.end() && known->second == HostStanding::good) continue;
      throw InputError(fmt::format(
          "--partners: these runs have not cleared {}; choose from what `fabricmark show "
          "--good-hosts` prints",
          host));
    }
    return partners;
  }

  Strings find_partners(const Strings& order) {
    const RunHeader& header = first_.header();
    PartnerRequest request{order, open_.hosts, open_.places};
    for (const SignedHost& each : merged_.hosts) {
      if (each.standing == HostStanding::good && reachable_.has(each.host))
        request.cleared.insert(each.host);
    }
    for (const auto& host : open_.hosts) request.cleared.erase(host);
    request.nics = header.fabric.nics;
    request.nics.insert(request.nics.end(), header.plan.nics.begin(), header.plan.nics.end());
    request.doubts_tables = merged_.runs.back().path != first_.path();
    const PartnerChoice choice = choose_partners(first_.fabric(), request);
    if (const auto count = std::ssize(choice.out_of_reach); count > 0) {
      print_note(fmt::format("cleared hosts are not available on both sides of {}{}",
                             choice.out_of_reach[0], count > 1 ? ", and of other parts" : ""));
    }
    return choice.partners;
  }

  LaunchInput launch_input(const Strings& hosts) {
    LaunchInput input;
    for (const SignedRun& each : merged_.runs)
      input.retest.runs.push_back({each.path, each.started_utc, each.path == first_.path()});
    for (const auto& host : hosts) {
      input.retest.hosts.push_back(
          {host, standings_.contains(host) ? standings_[host] : HostStanding::untested});
    }
    input.job_files = first_.header().job_files;
    input.retest.rates = first_.rates();
    input.retest.set_up = usual_set_up(first_.header(), first_.settings());
    if (given_.run().topology.empty()) input.plan = first_.header().plan;
    return input;
  }

  void announce(const Strings& hosts, const Screen& screen) {
    Strings partners = hosts;
    const std::set<std::string> retested(open_.hosts.begin(), open_.hosts.end());
    std::erase_if(partners, [&](const auto& host) {
      return standings_[host] != HostStanding::good || retested.contains(host);
    });
    std::set<std::string> switches;
    for (const OpenPlace& each : open_.places) switches.insert(each.part.switch_name);
    Strings parts;
    if (!open_.hosts.empty()) parts.push_back(fold_names(open_.hosts));
    if (!switches.empty()) {
      parts.push_back("the links at " + (switches.size() > 4
                                             ? fmt::format("{} switches", switches.size())
                                             : join({switches.begin(), switches.end()})));
    }
    screen.line(
        fmt::format("retesting {}{}, by the scenario and the rates of {}", join(parts, " and "),
                    partners.empty() ? "" : " beside " + fold_names(partners), first_.path()));
    require_written(stdout);
  }

  const RetestOptions& options_;
  const ParsedScenario& given_;
  const SignOff& merged_;
  ReachableHosts reachable_;
  OpenParts open_;
  FirstRun first_;
  std::map<std::string, HostStanding> standings_;
};

ExitStatus end_without_a_retest(const RetestOptions& options, const SignOff& merged) {
  const ExitStatus status = status_of_sign_off(merged);
  // The list of hosts has standard output to itself.
  print_line(
      options.lists_hosts ? stderr : stdout, "nothing to retest: {}",
      status == ExitStatus::pass
          ? "every host is cleared, and no link is faulty"
          : "every host is cleared, and what failed names no host or link; see `fabricmark show`");
  return status;
}

}  // namespace

ExitStatus retest_command(const RetestOptions& options) {
  if (read_launch().by_launcher) {
    if (read_launch().rank != 0) return ExitStatus::pass;
    throw InputError(
        "retest chooses its hosts and starts its own ranks; run it without mpirun or srun, and "
        "give "
        "their options with --launcher-args");
  }
  ParsedScenario given(options.source);
  given.read_host_file();
  check_retest_output(options, given.run().output);
  const SignOff merged = sign_off(options.paths);
  ReachableHosts reachable(merged, given.run());
  OpenParts open = at_place("--only", [&] {
    Strings only = options.only.empty() ? Strings() : expand_names(join(options.only, ","));
    for (auto& name : only) name = reachable.own_name(name);
    return find_open_parts(merged, only);
  });
  if (open.is_empty()) return end_without_a_retest(options, merged);

  RetestCommand retest(options, given, merged, reachable, std::move(open));
  const Strings hosts = retest.choose_hosts();
  if (hosts.empty()) return end_without_a_retest(options, merged);
  if (!options.lists_hosts) return retest.run(hosts);
  print_line(stdout, "{}", fold_names(reachable.slurm_names(hosts)));
  return ExitStatus::pass;
}

}  // namespace fabricmark
