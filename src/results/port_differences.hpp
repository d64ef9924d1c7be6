#pragma once

#include <map>
#include <vector>

#include "model/link_health.hpp"

namespace fabricmark {

/// Names a port together with its cable's other end.
std::string key_of_port(const PortRecord& port);

/// Adds a `later` row of the same port to `sum`.
void add_port_row(PortRecord& sum, const PortRecord& later);

/// Follows the ports' counters from reading to reading. What they held at the first is not counted.
class PortDifferences {
 public:
  /// Takes one reading. A known port that it lacks did not answer.
  void add(const std::vector<PortSample>& samples, const std::string& utc);

  enum class Rows : std::int8_t { with_errors, answered, all };
  /// Returns what these ports have counted since their last rows. Take `all` only at the end: a
  /// port that is silent now may still answer for this stretch later.
  std::vector<PortRecord> take_rows(Rows which);

  bool is_empty() const { return ports_.empty(); }

 private:
  struct Port {
    /// This has each counter's latest known value.
    PortSample latest;
    PortRecord row;
    std::vector<FecBin> histogram{};
    bool has_answered{};
    /// It was read since its last row.
    bool has_news{};
  };

  static void advance(Port& port, const PortSample& sample);
  static PortRecord take_row(Port& port);

  std::vector<Port> ports_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace fabricmark
