#pragma once

#include <vector>

namespace fabricmark {

/// What a healthy flow scores among some flows, and its standard deviation as a share of that.
struct UsualSpeed {
  double score = 0;
  double noise = 0;
};

/// The estimate holds while up to three quarters of the flows are slow. Without any, it is 0.
UsualSpeed usual_speed_of(std::vector<double> scores);

/// Of two middle values this is the higher, since faults only pull a rate down. There must be one.
double upper_median(std::vector<double> values);

}  // namespace fabricmark
