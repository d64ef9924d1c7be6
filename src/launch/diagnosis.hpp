#pragma once

// What the messages of ssh and the launchers say about a host.

#include "launch/survey.hpp"
#include "model/host_loss.hpp"

namespace fabricmark {

/// The first remark in a launcher's output; empty if it has none.
std::string complaint_in(const Strings& output);
/// Says why a host gave no answer to the survey.
std::string why_silent(const SurveyResult& result, Nanos timeout);
/// Says what is wrong with the software of a host that was reached, and the remedy; or nothing.
std::string why_unfit(const SurveyResult& result);

/// Whether this line of srun says that it or a node cannot load PMIx.
bool blames_pmix(const std::string& line);

/// Whether nothing came from the host in time, or no connection could reach it. Any other failure
/// may be that of an account, a name, a busy daemon or the head node.
bool seems_dead(const SurveyResult& result);
/// Whether another host answered. If none did, a host that seems dead may be our own link's fault.
bool reached_another_host(const std::vector<SurveyResult>& results);

/// The host that this line of mpirun or srun reports as lost, by the launcher's name for it.
std::optional<std::string> dropped_host(std::string_view line);

/// Compares the surveys before and after a launch that lost its ranks. `launched` had the ranks.
std::vector<HostLoss> find_losses(const std::vector<HostSlots>& launched,
                                  const std::vector<SurveyResult>& before,
                                  const std::vector<SurveyResult>& after);

}  // namespace fabricmark
