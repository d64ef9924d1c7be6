#include "output/absence_text.hpp"

#include <fmt/core.h>

namespace fabricmark {
namespace {

std::string evidence_of(const HostLoss& loss) {
  switch (loss.sign) {
    case HostLoss::Sign::dead:
      return "the run lost its ranks, and this host then gave no sign of life while others "
             "answered";
    case HostLoss::Sign::refused:
      return "the run lost its ranks, and nothing could then be started on this host";
    case HostLoss::Sign::dropped: return "the launcher lost its connection to this host in mid-run";
    case HostLoss::Sign::unheard:
      return "it fell silent in mid-run, while the host that noticed stayed in touch with others";
    case HostLoss::Sign::silent: break;
  }
  if (loss.peer == loss.host) return "one of its ranks stopped hearing another in mid-run";
  return fmt::format(
      "it lost contact with {} in mid-run, and nothing shows which of them is at fault", loss.peer);
}

}  // namespace

void describe_absence(Finding& finding, const std::string& cause) {
  finding.evidence = cause;
  if (finding.part == PartKind::nic) {
    finding.next_step =
        "run `fabricmark devices` there; check the card, its driver, its cable and its name";
  } else if (finding.proof == Proof::none) {
    finding.next_step =
        "it may be alive: log in to it from the head node, and check the account, the keys, its "
        "name, sshd or slurmd and the head node's own link; then run again";
  } else {
    finding.next_step =
        "check its power, management link and ssh or slurmd; or leave it out with --exclude";
  }
}

void describe_down_port(Finding& finding, std::int64_t hosts_up, std::int64_t hosts_down,
                        const std::string& state) {
  finding.evidence = fmt::format("rail {} is up on {} and down on {}; here {}", *finding.rail,
                                 counted(hosts_up, "host"), hosts_down, state);
  finding.next_step = fmt::format(
      "check {}; if it is unused on purpose, name the NICs to test in --devices",
      finding.accuses() ? "its cable and its switch port" : "the switches of that rail");
}

void describe_loss(Finding& finding, const HostLoss& loss) {
  finding.evidence = evidence_of(loss);
  finding.next_step = finding.accuses() ? "look in its kernel and BMC logs for a crash or hang, "
                                          "and check its power and management link"
                                        : "look in its logs for a hang or restart, check its "
                                          "management link, and test it in a new run";
}

void describe_break(Finding& finding, const Break& its) {
  const auto cause = its.lost_a_host ? "it lost contact with a host"
                     : its.ending    ? its.ending->reason
                                     : "its ranks were killed";
  finding.evidence = fmt::format("the {} broke off after {}, and went on at {}: {}",
                                 its.in_a_soak ? "soak" : "run", counted(its.windows, "window"),
                                 finding.found_utc, cause);
  finding.next_step = "look in the job's output and the hosts' logs for what ended it";
}

}  // namespace fabricmark
