#include "launch/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/units.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t longest_cause = 200;
constexpr std::string_view bundle_mark = "fabricmark bundle: error: ";

bool has_one_of(std::string_view line, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return line.find(phrase) != std::string::npos; });
}

/// A login script may print the same causes, so the line must be that of ssh or srun.
bool is_failure_to_connect(const std::string& line) {
  return has_one_of(line, {"ssh: connect to host", "srun: error: Task launch for"}) &&
         has_one_of(line, {"No route to host", "Connection timed out", "Host is down"});
}

}  // namespace

/// One of ssh's remarks is a line, and one of mpirun's a ruled paragraph.
std::string complaint_in(const Strings& output) {
  // ssh gives its cause last, after any banner.
  const auto refusal = std::ranges::find_if(output, [](const std::string& line) {
    return has_one_of(line, {"Host key verification", "Permission denied", "Access denied",
                             "ssh: ", "srun: error: "});
  });
  std::string cause;
  bool in_paragraph = false;
  for (const auto& whole :
       std::span(refusal != output.end() ? refusal : output.begin(), output.end())) {
    const std::string line(trim(whole));
    const bool is_rule = line.starts_with("-----");
    if ((is_rule || line.empty()) && !cause.empty()) break;
    in_paragraph = in_paragraph || is_rule;
    if (is_rule || line.empty() || has_one_of(line, {"Warning:", "lacks support for cpu binding"}))
      continue;
    cause += (cause.empty() ? "" : " ") + line;
    if (!in_paragraph) break;
  }
  std::ranges::replace_if(
      cause, [](char c) { return c < ' ' || c > '~'; }, ' ');
  return cause.size() > longest_cause ? cause.substr(0, longest_cause) + "..." : cause;
}

std::string why_silent(const SurveyResult& result, Nanos timeout) {
  const auto cause = complaint_in(result.output);
  if (!result.timed_out) return cause.empty() ? "the launcher gave no reason" : cause;
  return "it did not answer in " + format_duration(timeout) +
         (cause.empty() ? "" : ", after: " + cause) +
         (result.may_be_starting
              ? "; Slurm holds it to be up, so a prolog may need a longer --launch-timeout"
              : "");
}

std::string why_unfit(const SurveyResult& result) {
  const std::string same_build = "install one build on every host";
  if (result.answer && result.answer->build == own_build()) return "";
  if (result.answer) {
    return fmt::format("fabricmark is {} there, but {} here; {}", result.answer->build, own_build(),
                       same_build);
  }
  std::string said;
  for (const auto& line : result.output) said += std::string(trim(line)) + " ";
  if (has_one_of(said, {"unknown command \"survey\""}))
    return "fabricmark is an older version; " + same_build;
  // The bundle's script marks its refusals, which have their own remedy.
  for (const auto& line : result.output) {
    if (const auto at = line.find(bundle_mark); at != std::string::npos)
      return line.substr(at + bundle_mark.size());
  }
  const bool lacks_daemon =
      has_one_of(said, {"orted: command not found", "prted: command not found", "orted: not found",
                        "prted: not found", "orted: No such file", "prted: No such file"});
  if (has_one_of(said, {"an executable", "specified executable", "execve()"}) ||
      (lacks_daemon && !own_bundle().empty())) {
    return fmt::format(
        "{} is missing or cannot be executed; install it at that path on every host, or start it "
        "from a shared file system",
        own_path());
  }
  if (!result.timed_out && std::ranges::any_of(result.output, blames_pmix))
    return "Slurm cannot use PMIx; install the PMIx library, or give --launcher mpirun";
  if (has_one_of(said, {"error while loading shared libraries"}))
    return complaint_in(result.output) + "; install that library, or set LD_LIBRARY_PATH here";
  if (has_one_of(said, {"' not found (required by "}))
    return complaint_in(result.output) + "; its libraries are older than this build needs";
  if (lacks_daemon) {
    return "Open MPI is not on the PATH that ssh gives; install it, or give mpirun's full path "
           "with --launcher";
  }
  return "";
}

bool blames_pmix(const std::string& line) {
  return has_one_of(line, {"error:", "fatal:"}) &&
         has_one_of(lower_case(line), {"mpi/pmix", "mpi type", "mpi plugin", "pmix library"});
}

bool seems_dead(const SurveyResult& result) {
  return (result.timed_out && !result.may_be_starting && complaint_in(result.output).empty()) ||
         std::ranges::any_of(result.output, is_failure_to_connect);
}

bool reached_another_host(const std::vector<SurveyResult>& results) {
  return std::ranges::any_of(results, [own = host_name()](const SurveyResult& result) {
    return result.answer && result.answer->host != own;
  });
}

std::optional<std::string> dropped_host(std::string_view line) {
  line = trim(line);
  if (!line.starts_with("Remote daemon:") && !line.starts_with("srun: error: Node failure on "))
    return std::nullopt;
  return std::string(line.substr(line.rfind(' ') + 1));
}

std::vector<HostLoss> find_losses(const std::vector<HostSlots>& launched,
                                  const std::vector<SurveyResult>& before,
                                  const std::vector<SurveyResult>& after) {
  // With no answer at all, the job or the head node's link has gone, and not each host.
  if (std::ranges::none_of(after,
                           [](const SurveyResult& result) { return result.answer.has_value(); }))
    return {};
  const bool network_works = reached_another_host(after);
  std::set<std::string> had_ranks;
  for (const HostSlots& each : launched) had_ranks.insert(each.host);
  std::vector<HostLoss> losses;
  for (std::size_t index = 0; index < after.size(); ++index) {
    const auto& earlier = before.at(index).answer;
    const SurveyResult& result = after[index];
    if (result.answer || !earlier || !had_ranks.contains(result.host)) continue;
    if (network_works) {
      losses.push_back(
          {seems_dead(result) ? HostLoss::Sign::dead : HostLoss::Sign::refused, earlier->host});
    } else {
      losses.push_back({HostLoss::Sign::silent, earlier->host, host_name()});
    }
  }
  return losses;
}

}  // namespace fabricmark
