#include <utility>

#include "results/port_watch.hpp"
#include "run/procedure.hpp"

namespace fabricmark {
namespace {

class PortReadings final : public Procedure {
 public:
  PortReadings(RunState& run, std::unique_ptr<Procedure> cases)
      : run_(run), cases_(std::move(cases)) {}

  std::optional<Step> next() override {
    if (have_cases_ended_) return std::nullopt;
    if (!watch_.is_due(monotonic_now())) {
      auto step = cases_->next();
      if (step || watch_.has_no_ports()) return step;
      have_cases_ended_ = true;
    }
    reading_began_ = monotonic_now();
    return Step{.kind = Step::Kind::read_ports};
  }

  void take(const StepResult& result) override {
    if (!reading_began_) return cases_->take(result);
    watch_.add(result.links.ports, *std::exchange(reading_began_, {}), monotonic_now(),
               format_utc(wall_now()));
    modules_ = result.links.modules;
    if (!have_cases_ended_) write(watch_.take_interim_rows());
  }

  void restore(const CaseTally& window) override { cases_->restore(window); }

  void cut_short() override {
    cases_->cut_short();
    auto rows = watch_.take_last_rows();
    if (!rows) return;
    write(std::move(*rows));
    write(std::move(modules_));
  }

 private:
  template <class Record>
  void write(std::vector<Record> rows) {
    run_.add_link_rows(run_.recorder.ranks().renumbered(std::move(rows)));
  }

  RunState& run_;
  std::unique_ptr<Procedure> cases_;
  PortWatch watch_;
  std::vector<ModuleRecord> modules_;
  /// This is set while the step that runs is a reading.
  std::optional<Nanos> reading_began_;
  bool have_cases_ended_ = false;
};

}  // namespace

std::unique_ptr<Procedure> with_port_readings(RunState& run, std::unique_ptr<Procedure> cases) {
  return std::make_unique<PortReadings>(run, std::move(cases));
}

}  // namespace fabricmark
