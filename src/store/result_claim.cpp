#include "store/result_claim.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include <array>
#include <map>
#include <vector>

#include "base/clock.hpp"
#include "store/file_system.hpp"

namespace fabricmark {
namespace {

namespace fs = std::filesystem;

/// The ranks of a run that was just killed take a moment to end.
constexpr Nanos wait_for_lock = 3 * second;

bool is_taken(const std::string& path) {
  std::error_code missing;
  return fs::exists(fs::symlink_status(path, missing));
}

void check_result_path(const std::string& path) {
  std::error_code missing;
  const auto status = fs::status(path, missing);
  if (!fs::path(path).has_filename() || (fs::exists(status) && !fs::is_regular_file(status)) ||
      path.find('\n') != std::string::npos) {
    throw InputError(path + " is not a plain file; give --output a file name such as run.h5");
  }
  if (access((fs::absolute(path).parent_path() / "").c_str(), W_OK | X_OK) != 0) {
    const auto cause = errno_text(errno);
    throw InputError(fmt::format(
        "cannot write {}: {}; choose an --output in a folder that rank 0 can write", path, cause));
  }
}

/// Refuses to resume a result that a later run with --force was to replace, since it would pass for
/// that run's.
void refuse_newer_partial(const std::string& path) {
  const auto partial = partial_path_of(path);
  std::error_code missing;
  if (!is_taken(path) || fs::last_write_time(partial, missing) < fs::last_write_time(path, missing))
    return;
  throw InputError(
      fmt::format("{0} is still the result from before a run with --force, which saved no window; "
                  "begin that run again with --force, or remove {1} to resume {0}",
                  path, partial));
}

/// Returns what a lock file holds.
std::string lock_text() {
  utsname names{};
  uname(&names);
  return fmt::format("fabricmark on {}\n", names.nodename);
}

/// Some file systems, such as Lustre with localflock, show a lock only on the host that holds it.
Descriptor lock_if_abandoned_here(const std::string& lock_path) {
  Descriptor lock(open(lock_path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 256> text{};
  const bool is_abandoned = lock && read(lock.get(), text.data(), text.size() - 1) > 0 &&
                            text.data() == lock_text() &&
                            flock(lock.get(), LOCK_EX | LOCK_NB) == 0 && is_at(lock, lock_path);
  return is_abandoned ? std::move(lock) : Descriptor();
}

/// On NFS, a kill in the middle of a swap can leave the result only under its spare name.
void remove_twins(const fs::path& result, const std::vector<fs::path>& twins) {
  for (const auto& twin : twins) {
    const bool is_only_copy = twin.string().ends_with("-old") && !is_taken(result);
    std::error_code ignored;
    if (is_only_copy) fs::rename(twin, result, ignored);
    if (!is_only_copy) fs::remove(twin, ignored);
  }
}

/// Removes the twins and locks of killed runs in the folder of `own_lock`, which we hold.
void remove_leftovers(const fs::path& own_lock) {
  const auto folder = own_lock.parent_path();
  std::map<std::string, std::vector<fs::path>> twins;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const auto name = entry.path().filename().string();
    if (!name.starts_with('.')) continue;
    if (name.ends_with(".lock")) {
      twins.try_emplace(entry.path().stem().string().substr(1));
    } else if (const auto at = name.rfind(".twin-"); at != std::string::npos && at > 0) {
      twins[name.substr(1, at - 1)].push_back(entry.path());
    }
  }
  for (const auto& [result, its_twins] : twins) {
    const auto lock_path = hidden_beside(folder / result, "lock");
    if (lock_path == own_lock) {
      remove_twins(folder / result, its_twins);
    } else if (const Descriptor lock = lock_if_abandoned_here(lock_path)) {
      remove_twins(folder / result, its_twins);
      unlink(lock_path.c_str());
    }
  }
}

}  // namespace

InputError exists_already(const std::string& path) {
  return InputError(path + " exists; choose another --output, or overwrite it with --force");
}

ResultClaim::ResultClaim(const std::string& path, Intent intent) : path_(path) {
  check_result_path(path_);
  try {
    if (intent == Intent::find_free_name) {
      find_free_name();
    } else {
      lock(intent);
    }
    if (locks_work_) remove_leftovers(lock_path_);
    if (intent == Intent::create && is_taken(path_)) throw exists_already(path_);
    if (intent == Intent::resume) refuse_newer_partial(link_target(path_));
  } catch (...) {
    release();
    throw;
  }
}

ResultClaim::~ResultClaim() { release(); }

void ResultClaim::release() {
  if (is_at(lock_, lock_path_)) unlink(lock_path_.c_str());
  lock_.reset();
}

bool ResultClaim::try_lock(int open_flags) {
  lock_path_ = hidden_beside(link_target(path_), "lock");
  Descriptor file(
      open(lock_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | open_flags, 0666));
  // Another user's lock file tells nothing, and a full disk is for the writer to report.
  if (!file) return errno != EEXIST;
  locks_work_ = flock(file.get(), LOCK_EX | LOCK_NB) == 0;
  if (!locks_work_ && errno == EWOULDBLOCK) return false;
  // Its holder may have removed it since we opened it.
  if (!is_at(file, lock_path_)) return false;
  const auto text = lock_text();
  if (ftruncate(file.get(), 0) == 0) {
    [[maybe_unused]] const auto written = write(file.get(), text.data(), text.size());
  }
  lock_ = std::move(file);
  return true;
}

void ResultClaim::lock(Intent intent) {
  if (intent == Intent::take_over) unlink(hidden_beside(link_target(path_), "lock").c_str());
  const Nanos deadline = monotonic_now() + wait_for_lock;
  while (!try_lock(0)) {
    if (monotonic_now() > deadline) {
      throw InputError(
          fmt::format("{} is being written by a run that is still going; stop that run, or choose "
                      "another --output; if its host has died, remove {}",
                      path_, lock_path_));
    }
    sleep_for(50 * millisecond);
  }
}

void ResultClaim::find_free_name() {
  const auto stem = fs::path(path_).replace_extension().string();
  // The run that had the name may have finished between the first look and the lock.
  for (int number = 2; is_taken(path_) || !try_lock(O_EXCL) || is_taken(path_); ++number) {
    release();
    path_ = fmt::format("{}-{}.h5", stem, number);
  }
}

}  // namespace fabricmark
