#pragma once

#include <algorithm>
#include <cmath>
#include "base/clock.hpp"
#include "base/random.hpp"
#include "model/choices.hpp"
#include "traffic/per_op/exponential.hpp"

namespace fabricmark {

/// The on and off periods, from the window's opening. "On time" stands still while they are off.
class Bursts {
 public:
  Bursts() = default;
  Bursts(Nanos on, Nanos off) : on_(on), period_(on + off) {}

  bool are_set() const { return on_ > 0; }

  Nanos to_real(Nanos on_time) const {
    if (!are_set()) return on_time;
    const Nanos into = remainder(on_time, on_);
    const auto bursts = (on_time - into) / on_;
    return bursts > never / period_ ? never : bursts * period_ + into;
  }

  Nanos to_on_time(Nanos real) const {
    if (!are_set()) return real;
    const Nanos into = remainder(real, period_);
    return (real - into) / period_ * on_ + std::min(into, on_);
  }

  /// Returns `real` if it lies in a burst, or else the start of the next.
  Nanos next_on(Nanos real) const { return to_real(to_on_time(real)); }

 private:
  static constexpr Nanos never = INT64_MAX / 4;
  static Nanos remainder(Nanos time, Nanos unit) { return (time % unit + unit) % unit; }

  Nanos on_ = 0;
  Nanos period_ = 0;
};

/// When the operations of an open loop are due, since the window opened. It never looks at a clock,
/// so a stall makes a backlog and no operation is left out.
class Pacer {
 public:
  /// One of `count` pacers with the same seed, to one of which each arrival falls at random.
  struct Share {
    std::uint32_t index;
    std::uint32_t count;
  };

  /// The first is due `phase` gaps after `start`.
  Pacer(Arrivals arrivals, double mean_gap, Bursts bursts, Nanos start, double phase,
        std::uint64_t seed, Share share = {0, 1})
      : arrivals_(arrivals),
        mean_gap_(mean_gap),
        common_gap_(mean_gap / share.count),
        bursts_(bursts),
        share_(share),
        random_(seed),
        whole_(bursts.to_on_time(start)) {
    move(arrivals == Arrivals::poisson ? draw_gap()
                                       : phase * common_gap_ + (is_ours() ? 0 : draw_gap()));
  }

  Nanos due() const { return due_; }
  void advance() { move(draw_gap()); }

  /// Passes over all that are due before `end`, calling `visit(due, count)`. A backlog may be
  /// billions long, so a long one is taken in even strides.
  template <class Visit>
  void skip_to(Nanos end, Visit&& visit) {
    constexpr double most_visits = 16384;
    const auto backlog = [&] {
      return static_cast<double>(bursts_.to_on_time(end) - on_time()) / mean_gap_;
    };
    double stride = std::floor(backlog() / most_visits);
    while (due_ < end) {
      stride = std::min(stride, std::floor(backlog()));
      visit(due_, static_cast<std::int64_t>(std::max(stride, 1.0)));
      move(stride > 1 ? stride * mean_gap_ : draw_gap());
    }
  }

 private:
  bool is_ours() { return share_.count == 1 || random_.below(share_.count) == share_.index; }

  double draw_gap() {
    if (arrivals_ == Arrivals::fixed && share_.count == 1) return mean_gap_;
    double gaps = 0;
    do {
      gaps += arrivals_ == Arrivals::fixed     ? 1
              : arrivals_ == Arrivals::uniform ? 2 * random_.fraction()
                                               : exponential_->draw(random_);
    } while (!is_ours());
    return gaps * common_gap_;
  }

  /// Whole seconds are kept apart, or a month's time would round away a short gap.
  void move(double gap) {
    constexpr double longest_gap = 1e17;
    rest_ += gap;
    if (rest_ >= second) [[unlikely]] {
      const double step = std::floor(std::min(rest_, longest_gap));
      whole_ += static_cast<Nanos>(step);
      rest_ = std::min(rest_ - step, 1.0);
    }
    due_ = bursts_.to_real(on_time());
  }

  Nanos on_time() const { return whole_ + static_cast<Nanos>(rest_); }

  Arrivals arrivals_;
  double mean_gap_;
  /// This is the mean gap in the stream of arrivals that several pacers share.
  double common_gap_;
  Bursts bursts_;
  Share share_;
  Random random_;
  const Exponential* exponential_ = &Exponential::table();
  Nanos whole_;
  double rest_ = 0;
  Nanos due_ = 0;
};

}  // namespace fabricmark
