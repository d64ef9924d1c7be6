#pragma once

// The run that a retest repeats, read from its result file.

#include "fabric/fabric.hpp"
#include "model/case.hpp"
#include "model/run_settings.hpp"
#include "retest/open_parts.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {

/// Returns the place in the sign-off of the run to repeat: the earliest that measured rates and
/// found one of the open parts. A retest stands for the run that it repeated. Throws an InputError
/// if that is not among the files.
std::size_t choose_first_run(const SignOff& merged, const OpenParts& open);

class FirstRun {
 public:
  /// Throws an InputError if the file is too old to be retested.
  explicit FirstRun(std::string path);

  const std::string& path() const { return path_; }
  const RunHeader& header() const { return file_.header(); }
  const RunSettings& settings() const { return settings_; }

  /// Returns the command that its ranks ran.
  Strings command() const;
  /// Returns every host that it expected, in its order.
  Strings hosts() const;
  /// Says why its scenario means nothing on fewer hosts, or is empty.
  std::string why_all_hosts() const;
  /// Returns the `devices` that give these hosts the same rails, or nothing if they must be found.
  Strings devices_for(const Strings& hosts) const;
  /// The result refers to this object.
  Fabric fabric();

  /// Judges each case again, to learn what its healthy flows reached.
  std::vector<EarlierRate> rates();

 private:
  bool lacks_switches() const;

  std::string path_;
  ResultReader file_;
  RunSettings settings_;
  std::vector<Case> cases_;
};

}  // namespace fabricmark
