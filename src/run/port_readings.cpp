#include <algorithm>
#include <bit>
#include <utility>

#include "base/units.hpp"
#include "results/port_differences.hpp"
#include "run/procedure.hpp"

namespace fabricmark {
namespace {

/// A stop loses at most this much, and the readings take at most a twentieth of the run.
constexpr Nanos shortest_pause_between_readings = 60 * second;
constexpr Nanos pause_over_reading = 20;

class PortReadings final : public Procedure {
 public:
  PortReadings(RunState& run, std::unique_ptr<Procedure> cases)
      : run_(run), cases_(std::move(cases)) {}

  std::optional<Step> next() override {
    if (have_cases_ended_) return std::nullopt;
    const bool has_no_ports = readings_ > 0 && differences_.is_empty();
    if (has_no_ports || monotonic_now() < next_reading_) {
      auto step = cases_->next();
      if (step || has_no_ports) return step;
      have_cases_ended_ = true;
    }
    reading_began_ = monotonic_now();
    return Step{.kind = Step::Kind::read_ports};
  }

  void take(const StepResult& result) override {
    if (!reading_began_) return cases_->take(result);
    const Nanos now = monotonic_now();
    next_reading_ = now + std::max(shortest_pause_between_readings,
                                   pause_over_reading * (now - *std::exchange(reading_began_, {})));
    differences_.add(result.links.ports, format_utc(wall_now()));
    modules_ = result.links.modules;
    // Quiet ports are written ever more rarely, so a kill loses at most half of their time.
    if (readings_++ > 0 && !have_cases_ended_)
      write(std::has_single_bit(readings_) ? PortDifferences::Rows::answered
                                           : PortDifferences::Rows::with_errors);
  }

  void restore(const CaseTally& window) override { cases_->restore(window); }

  void cut_short() override {
    cases_->cut_short();
    if (readings_ < 2) return;
    write(PortDifferences::Rows::all);
    run_.add_link_rows(run_.recorder.ranks().renumbered(std::move(modules_)));
  }

 private:
  void write(PortDifferences::Rows which) {
    run_.add_link_rows(run_.recorder.ranks().renumbered(differences_.take_rows(which)));
  }

  RunState& run_;
  std::unique_ptr<Procedure> cases_;
  PortDifferences differences_;
  std::vector<ModuleRecord> modules_;
  std::uint64_t readings_ = 0;
  Nanos next_reading_ = 0;
  /// This is set while the step that runs is a reading.
  std::optional<Nanos> reading_began_;
  bool have_cases_ended_ = false;
};

}  // namespace

std::unique_ptr<Procedure> with_port_readings(RunState& run, std::unique_ptr<Procedure> cases) {
  return std::make_unique<PortReadings>(run, std::move(cases));
}

}  // namespace fabricmark
