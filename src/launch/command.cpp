#include "launch/command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "cluster/mpi_network.hpp"
#include "host/machine.hpp"
#include "launch/child_process.hpp"
#include "launch/diagnosis.hpp"
#include "launch/notes.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

namespace fs = std::filesystem;

/// Linux allows 128 KiB in one argument.
constexpr std::size_t longest_argument = 100'000;

void append(Strings& words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// Slurm lists its plugin for PMIx even where the library is missing, so only a step can tell.
bool srun_has_pmix() {
  const auto step = run_briefly({"srun", "--mpi=pmix", "--nodes=1", "--ntasks=1", "--gres=none",
                                 "--cpu-bind=none", "--overlap", "true"},
                                15 * second);
  // The survey will meet any other failure, and find the host that has it.
  const bool lacks_it = step.status == 127 || (step.status.value_or(0) != 0 &&
                                               std::ranges::any_of(step.lines, blames_pmix));
  if (lacks_it)
    print_note("srun cannot use PMIx (" + complaint_in(step.lines) +
               "), so mpirun starts the ranks");
  return !lacks_it;
}

std::string launcher_in_job() {
  static const bool has_pmix = srun_has_pmix();
  return has_pmix ? "srun" : "mpirun";
}

/// Finds the mpirun of the MPI library that we have loaded, since another's ranks would not find
/// each other.
std::string own_mpirun() {
  const auto beside = mpi_prefix() + "/bin/mpirun";
  return !mpi_prefix().empty() && access(beside.c_str(), X_OK) == 0 ? beside : "mpirun";
}

std::int64_t count_ranks(const std::vector<HostSlots>& hosts) {
  std::int64_t ranks = 0;
  for (const auto& each : hosts) ranks += each.ranks;
  return ranks;
}

/// Lists a host for each rank. Where host by host is too long, round by round folds into ranges.
std::string host_of_each_rank(const std::vector<HostSlots>& hosts) {
  Strings in_blocks;
  std::vector<Strings> rounds;
  for (const auto& [host, ranks] : hosts) {
    in_blocks.insert(in_blocks.end(), ranks, host);
    if (std::ssize(rounds) < ranks) rounds.resize(ranks);
    for (std::int64_t round = 0; round < ranks; ++round) rounds[round].push_back(host);
  }
  if (auto list = join(in_blocks, ","); list.size() < longest_argument) return list;
  Strings folded;
  for (const auto& round : rounds) folded.push_back(fold_in_order(round));
  return join(folded, ",");
}

Strings srun_options(const std::vector<HostSlots>& hosts) {
  // The job may have asked for one task on each node, and its shell may be a step itself.
  Strings options{"--mpi=pmix",   "--cpu-bind=none", "--kill-on-bad-exit",
                  "--overcommit", "--overlap",       "--export=ALL"};
  options.push_back(fmt::format("--ntasks={}", count_ranks(hosts)));
  Strings names;
  for (const auto& each : hosts) names.push_back(each.host);
  const bool even =
      std::ranges::count(hosts, hosts[0].ranks, &HostSlots::ranks) == std::ssize(hosts);
  // Slurm sorts a plain list.
  if (even && HostSet(names).among(slurm_allocation()) == names) {
    append(options, {fmt::format("--nodes={}", hosts.size()),
                     fmt::format("--ntasks-per-node={}", hosts[0].ranks),
                     "--nodelist=" + fold_in_order(names)});
  } else {
    // Newer releases of Slurm refuse --nodes beside it.
    append(options, {"--distribution=arbitrary", "--nodelist=" + host_of_each_rank(hosts)});
  }
  return options;
}

}  // namespace

Launcher::Launcher(const Scenario& scenario, JobGres gres)
    : program_(scenario.run.launcher),
      extra_(at_place(scenario.origins.of("launcher_args"),
                      [&] { return split_arguments(scenario.run.launcher_args); })),
      gres_(std::move(gres)) {
  if (user_gives("--gres=") || user_gives("--gpus") || user_gives("--tres-per") ||
      std::ranges::count(extra_, "--gres") > 0 ||
      std::ranges::any_of(extra_, [](const std::string& word) { return word.starts_with("-G"); }))
    gres_.clear();
  const bool in_job = !slurm_allocation().empty();
  if (program_ == "auto") program_ = in_job ? launcher_in_job() : "mpirun";
  if (program_ == "mpirun") program_ = own_mpirun();
  const auto name = fs::path(program_).filename().string();
  is_srun_ = name.starts_with("srun");
  if (!is_srun_ && !name.starts_with("mpirun") && !name.starts_with("mpiexec")) {
    throw InputError(
        fmt::format("{}: \"{}\" is no launcher that fabricmark knows; write auto, mpirun, srun, or "
                    "the path of one",
                    scenario.origins.of("launcher"), program_));
  }
  if (is_srun_ && !in_job) {
    throw InputError(scenario.origins.of("launcher") +
                     ": srun needs an allocation; run this under salloc or sbatch");
  }
}

bool Launcher::user_gives(std::string_view option) const {
  return std::ranges::any_of(
      extra_, [&](const std::string& word) { return word.find(option) != std::string::npos; });
}

Strings Launcher::mpirun_options(const std::vector<HostSlots>& hosts) const {
  // Open MPI 5 refuses an option that is given twice.
  Strings options;
  if (geteuid() == 0 && !user_gives("-allow-run-as-root"))
    options.emplace_back("--allow-run-as-root");
  if (!user_gives("-bind-to")) append(options, {"--bind-to", "none"});
  if (!user_gives("-map-by")) append(options, {"--map-by", "slot"});
  const bool in_job = !slurm_allocation().empty();
  const auto node_name = environment("SLURMD_NODENAME");
  if (in_job && !user_gives("-oversubscribe")) options.emplace_back("--oversubscribe");
  // Modules set it, and ssh would lose it.
  if (!environment("LD_LIBRARY_PATH").empty() && !user_gives("LD_LIBRARY_PATH"))
    append(options, {"-x", "LD_LIBRARY_PATH"});
  // It would cut the domain off, and the short name may lead elsewhere or nowhere. Open MPI 4
  // and 5 name the parameter differently.
  const auto has_domain = [](const HostSlots& each) {
    return each.host.find('.') != std::string::npos;
  };
  if (std::ranges::any_of(hosts, has_domain) && !user_gives("keep_fqdn"))
    append(options,
           {"--mca", "orte_keep_fqdn_hostnames", "1", "--mca", "prte_keep_fqdn_hostnames", "1"});
  append(options, {"-np", std::to_string(count_ranks(hosts)), "-H", ""});
  for (const auto& [host, ranks] : hosts) {
    if (options.back().size() > longest_argument) append(options, {"-H", ""});
    // Outside a job, as in a prolog, Slurm's name for this host may lead nowhere.
    const auto name = !in_job && host == node_name ? system_host_name() : host;
    options.back() += fmt::format("{}{}:{}", options.back().empty() ? "" : ",", name, ranks);
  }
  return options;
}

const Gres& Launcher::gres_of(const std::string& host) const {
  static const Gres none;
  const auto found = gres_.find(host);
  return found != gres_.end() ? found->second : none;
}

/// A step inherits no GPUs that its job has only by being exclusive, and a total or a share for
/// each task does not fit our ranks. A component of a step gets the same on all its nodes, so nodes
/// that differ need components of their own.
Strings Launcher::srun_command(const std::vector<HostSlots>& hosts, const Strings& task) const {
  std::vector<std::vector<HostSlots>> components;
  for (const HostSlots& each : hosts) {
    const auto alike = std::ranges::find_if(components, [&](const auto& component) {
      return gres_of(component[0].host) == gres_of(each.host);
    });
    (alike != components.end() ? *alike : components.emplace_back()).push_back(each);
  }
  Strings words{program_};
  for (const auto& component : components) {
    const bool is_first = words.size() == 1;
    if (!is_first) words.emplace_back(":");
    append(words, srun_options(component));
    words.emplace_back(is_first ? "--input=0" : "--input=none");
    if (!gres_.empty()) words.push_back("--gres=" + gres_text(gres_of(component[0].host)));
    append(words, task);
  }
  return words;
}

Strings Launcher::command(const std::vector<HostSlots>& hosts, const Strings& arguments) const {
  Strings task = extra_;
  task.push_back(own_path());
  append(task, arguments);
  if (is_srun_) return srun_command(hosts, task);
  Strings words{program_};
  append(words, mpirun_options(hosts));
  append(words, task);
  return words;
}

void Launcher::request_gres() const {
  if (!is_srun_ && !gres_.empty())
    setenv("SLURM_GRES", gres_text(gres_.begin()->second).c_str(), 1);
}

bool Launcher::can_grant_gres(const std::vector<HostSlots>& hosts) const {
  if (gres_.empty()) return true;
  // mpirun starts its daemons in one plain step, and Slurm 22.05 refuses most uneven ones.
  return is_srun_ && run_briefly(srun_command(hosts, {"true"}), 60 * second).status == 0;
}

void forget_job_layout(bool with_gres) {
  // What the job or an enclosing step asked for, which srun would read as its own options.
  Strings names{"SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES",
                "SLURM_DISTRIBUTION",    "SLURM_HOSTFILE",       "SRUN_CPUS_PER_TASK",
                "SLURM_JOB_NUM_NODES",   "SLURM_NNODES",         "SLURM_PTY_PORT"};
  if (with_gres) {
    append(names,
           {"SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK",
            "SLURM_GPU_BIND", "SLURM_CPUS_PER_GPU", "SLURM_MEM_PER_GPU", "SLURM_GRES",
            "SLURM_STEP_GRES", "SLURM_TRES_PER_TASK", "SLURM_TRES_BIND"});
  }
  for (const auto& name : names) unsetenv(name.c_str());
}

std::string own_bundle() {
  const auto folder = fs::read_symlink("/proc/self/exe").parent_path();
  return folder.filename() == "libexec" && fs::exists(folder / "orted") ? folder.parent_path() : "";
}

std::string own_path() {
  if (const auto bundle = own_bundle(); !bundle.empty()) return bundle + "/bin/fabricmark";
  return fs::read_symlink("/proc/self/exe");
}

Strings run_arguments(const ScenarioSource& source, const RankCommand& command) {
  // mpirun takes a lone colon, or a word such as --mca, for its own wherever it stands.
  Strings words{command.name};
  if (!source.path.empty())
    words.push_back(source.path.find_first_of("-:") == 0 ? "./" + source.path : source.path);
  for (const auto& [name, text] : source.flags)
    words.push_back(text.empty() ? "--set=" + name + "=" : flag_of(name) + "=" + text);
  append(words, command.options);
  return words;
}

Strings split_arguments(std::string_view text) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw InputError(fmt::format("a {} is not closed; close it", quote));
  return words;
}

}  // namespace fabricmark
