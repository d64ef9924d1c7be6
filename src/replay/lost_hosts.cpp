#include "replay/lost_hosts.hpp"

#include <algorithm>
#include <iterator>

#include <set>

#include "base/units.hpp"
#include "output/absence_text.hpp"
#include "store/result_claim.hpp"
#include "store/result_writer.hpp"

namespace fabricmark {
namespace {

/// The higher number says more about the host.
int certainty_of(const HostLoss& loss) {
  switch (loss.sign) {
    case HostLoss::Sign::silent: break;
    case HostLoss::Sign::unheard: return 1;
    case HostLoss::Sign::dropped: return 2;
    case HostLoss::Sign::refused: return 3;
    case HostLoss::Sign::dead: return 4;
  }
  return 0;
}

Finding finding_of(const HostLoss& loss, const std::string& found_utc) {
  const bool dead = loss.sign == HostLoss::Sign::dead;
  Finding finding;
  finding.kind = FindingKind::lost_host;
  finding.part = PartKind::host;
  finding.host = loss.host;
  finding.peer_host = loss.peer == loss.host ? "" : loss.peer;
  finding.direction = Direction::both;
  finding.severity = dead ? Verdict::fail : Verdict::warn;
  finding.proof = dead ? Proof::direct : Proof::none;
  finding.found_utc = found_utc;
  describe_loss(finding, loss);
  return finding;
}

/// `findings` are those that the file has of this break, and `gone` hosts that are known to be
/// dead.
std::vector<Finding> weigh_losses(std::vector<Finding> findings, std::vector<HostLoss> losses,
                                  std::set<std::string> gone, const std::string& found_utc) {
  std::ranges::stable_sort(losses, std::greater(), certainty_of);
  for (const HostLoss& loss : losses) {
    if (loss.sign != HostLoss::Sign::silent && loss.sign != HostLoss::Sign::dropped)
      gone.insert(loss.host);
    findings.push_back(finding_of(loss, found_utc));
    if (!loss.peer.empty())
      findings.push_back(finding_of({loss.sign, loss.peer, loss.host}, found_utc));
  }
  std::erase_if(findings, [&](const Finding& each) {
    return gone.contains(each.peer_host) && !gone.contains(each.host);
  });
  // Each host keeps the finding that says most about it.
  std::ranges::stable_sort(findings, {}, [](const Finding& each) {
    return std::pair(!each.accuses(), !each.peer_host.empty());
  });
  std::vector<Finding> kept;
  std::set<std::string> named;
  for (Finding& finding : findings) {
    if (gone.contains(finding.host)) finding.peer_host.clear();
    if (named.insert(finding.host).second) kept.push_back(std::move(finding));
  }
  std::ranges::sort(kept, natural_less, &Finding::host);
  return kept;
}

}  // namespace

std::vector<Finding> find_lost(const std::vector<HostLoss>& losses, const std::string& found_utc) {
  return weigh_losses({}, losses, {}, found_utc);
}

std::vector<Finding> settle_break(std::vector<Finding>& stored, const LaunchRecord& launch,
                                  const std::vector<HostLoss>& losses,
                                  const std::vector<Finding>& absent,
                                  const std::string& found_utc) {
  const auto is_of_this_break = [&](const Finding& each) {
    return each.kind == FindingKind::lost_host && each.found_utc > launch.started_utc;
  };
  std::vector<Finding> open;
  std::ranges::copy_if(stored, std::back_inserter(open), is_of_this_break);
  std::erase_if(stored, is_of_this_break);
  std::set<std::string> gone;
  for (const Finding& each : absent) {
    if (each.kind == FindingKind::unreachable_host && each.accuses()) gone.insert(each.host);
  }
  return weigh_losses(std::move(open), losses, std::move(gone), found_utc);
}

void add_losses_to_file(const std::string& path, const std::vector<HostLoss>& losses) {
  const ResultClaim claim(path, ResultClaim::Intent::take_over);
  ResultReader file(path);
  const RunHeader& header = file.header();
  const auto endings = file.read<RunVerdict>();
  if (header.format != format_version || header.launches.empty() ||
      (!endings.empty() && endings.back().verdict != Verdict::incomplete))
    throw RunError(path + " on this host is not the file of this run");
  KeptRows kept{file, INT32_MAX};
  for (const CaseRecord& each : header.cases) kept.cases.insert(each.case_id);
  kept.findings = file.read<Finding>();
  std::erase_if(kept.findings, [](const Finding& each) { return each.case_id.has_value(); });
  const auto stored = kept.findings;
  const auto lost =
      settle_break(kept.findings, header.launches.back(), losses, {}, format_utc(wall_now()));
  std::ranges::copy(lost, std::back_inserter(kept.findings));
  if (std::ranges::equal(stored, kept.findings, {}, &Finding::evidence, &Finding::evidence)) return;
  // The hosts' verdicts are left out, since they were made without these findings.
  ResultWriter writer(
      path, true, header, [] {}, &kept);
  writer.append(endings);
  writer.finish();
}

}  // namespace fabricmark
