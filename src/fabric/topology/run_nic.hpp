#pragma once

#include <vector>

#include "base/host_names.hpp"

namespace fabricmark {

/// A NIC of the run, by all that a file may call it. In a list of them, its position is its rank.
struct RunNic {
  std::string host;
  std::string device;
  std::string alias{};
  std::string address{};
  std::string guid{};
  std::string mac{};
};

/// What a run knows that helps to read a file. It is empty without a run.
struct RunHosts {
  std::vector<RunNic> nics{};
  /// These hosts are expected, but have no rank.
  Strings idle{};
  HostNames names{};
};

}  // namespace fabricmark
