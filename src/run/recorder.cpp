#include "run/recorder.hpp"

#include "base/printable.hpp"
#include "cluster/head_link.hpp"
#include "model/run_settings.hpp"
#include "replay/summary_writer.hpp"

namespace fabricmark {

Recorder::Recorder(const RunSettings& run, const ResumeState& resumed,
                   const std::function<void()>& keep_alive)
    : header_(resumed.header),
      launched_(resumed.launched),
      ranks_(resumed.rows),
      file_(run.output, run.force || resumed.kept, header_, keep_alive,
            resumed.kept ? &*resumed.kept : nullptr) {
  if (!resumed.kept) write(resumed.findings);
}

void Recorder::write_findings(const std::vector<Finding>& findings) {
  write(findings);
  for (const Finding& each : findings) {
    write(each.alternative_rows);
    write(each.observations);
  }
}

void Recorder::write_case(const CaseTally& tally, const Judgement& judgement) {
  write(std::vector{judgement.verdict});
  write_findings(judgement.findings);
  write(judgement.criteria);
  write(judgement.impacts);
  write(judgement.clearances);
  write(judgement.links);
  write(judgement.link_rates);
  store_summaries(tally, file_);
}

void Recorder::publish(bool carried_data) {
  if (carried_data) file_.replace_earlier();
  // A launch that breaks off before it has replaced an earlier result is begun again, not resumed.
  if (file_.earlier_path().empty()) tell_head(HeadEvent::recording, path());
}

void Recorder::finish(const RunJudgement& run, bool reached_end) {
  write(run.links);
  if (run.ports) write(std::vector{*run.ports});
  write(run.hosts);
  write(std::vector{run.verdict});
  file_.finish();
  // Scripts read the verdict from the path that they gave, so any finished run must be there.
  const auto earlier = file_.earlier_path();
  if (earlier.empty()) return;
  if (reached_end && header_.cases.empty()) return file_.replace_earlier();
  if (const auto kept = reached_end ? file_.move_earlier_aside() : earlier; !kept.empty())
    print_line(stderr, "fabricmark: note: no window carried data, so the earlier result {} in {}",
               reached_end ? "is kept" : "stays", kept);
}

}  // namespace fabricmark
