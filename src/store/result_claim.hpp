#pragma once

#include <string>

#include "base/error.hpp"
#include "base/owned.hpp"

namespace fabricmark {

/// Keeps other runs from one result file, by a lock on a hidden file beside it, and removes what
/// killed runs have left in its folder. Where locks do not work, it does neither.
class ResultClaim {
 public:
  enum class Intent {
    create,
    overwrite,
    resume,
    /// Resumes a run that is known to be over, although its rank 0 may be frozen and hold the lock.
    take_over,
    /// Creates NAME.h5, or else NAME-2.h5 and so on.
    find_free_name
  };

  /// Throws an InputError if a result cannot be written there.
  ResultClaim(const std::string& path, Intent intent);
  ResultClaim(const ResultClaim&) = delete;
  ResultClaim& operator=(const ResultClaim&) = delete;
  ~ResultClaim();

  const std::string& path() const { return path_; }

 private:
  /// Returns false if another run has the lock.
  bool try_lock(int open_flags);
  void lock(Intent intent);
  void find_free_name();
  void release();

  std::string path_;
  std::string lock_path_;
  Descriptor lock_;
  bool locks_work_ = false;
};

InputError exists_already(const std::string& path);

}  // namespace fabricmark
