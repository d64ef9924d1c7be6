#include "store/result_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "base/error.hpp"

namespace fabricmark {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t rows_per_copy = 65536;

void check_call(int result) {
  if (result != 0) throw RunError(errno_text(errno));
}

fs::path directory_of(const std::string& path) { return fs::absolute(path).parent_path(); }

std::string twin_path_of(const std::string& path) {
  // Unique, so that two runs that were given one path cannot write into one file.
  const auto name = fs::path(path).filename().string().substr(0, 200);
  return directory_of(path) / fmt::format(".{}.twin-{:08x}", name, std::random_device()());
}

InputError exists_already(const std::string& path) {
  return InputError(path + " exists; choose another --output, or overwrite it with --force");
}

void copy_whole(const Descriptor& from, const std::string& path) {
  const Descriptor to(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  check_call(to ? 0 : -1);
  std::vector<char> piece(1 << 20);
  for (off_t copied = 0;;) {
    const auto count = pread(from.get(), piece.data(), piece.size(), copied);
    if (count == 0) return;
    const auto written = count < 0 ? count : write(to.get(), piece.data(), count);
    check_call(written < 0 ? -1 : 0);
    copied += written;
  }
}

/// Makes a rename last. Not every file system can.
void sync_directory(const std::string& path) {
  const Descriptor directory(open(directory_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) fsync(directory.get());
}

}  // namespace

void ResultWriter::check_path(const std::string& path, bool overwrite) {
  std::error_code missing;
  const auto status = fs::status(path, missing);
  if (!fs::path(path).has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    throw InputError(path + " is not a plain file; give --output a file name such as run.h5");
  }
  if (fs::exists(fs::symlink_status(path, missing)) && !overwrite) throw exists_already(path);
  if (access((directory_of(path) / "").c_str(), W_OK | X_OK) != 0) {
    const auto cause = errno_text(errno);
    throw InputError(fmt::format(
        "cannot write {}: {}; choose an --output in a folder that rank 0 can write", path, cause));
  }
}

ResultWriter::ResultWriter(std::string path, bool overwrite, const RunHeader& header,
                           std::function<void()> keep_alive, const Carryover* kept)
    : path_(std::move(path)), keep_alive_(std::move(keep_alive)) {
  check_path(path_, overwrite);
  // A rename would replace the link and not the file that it names.
  if (fs::is_symlink(path_) && fs::exists(path_)) path_ = fs::canonical(path_);
  twin_path_ = twin_path_of(path_);
  const ScopeExit tidy([this] { unlink(twin_path_.c_str()); });
  guarded([&] {
    write_header(header);
    if (kept != nullptr) {
      copy_kept_rows(*kept, *twin_, keep_alive_);
      // HDF5 would not let this process read a file that it has open for writing.
      twin_->flush();
      twin_.reset();
    }
    publish_first(overwrite);
  });
}

ResultWriter::~ResultWriter() { unlink(twin_path_.c_str()); }

void ResultWriter::guarded(const std::function<void()>& step) {
  if (broken_) throw RunError(path_ + " cannot take more after an earlier failure");
  broken_ = true;
  try {
    step();
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    if (std::exchange(keeping_alive_, false)) {
      // Not the file's fault, and catching up can start again.
      twin_lock_.reset();
      broken_ = false;
      throw;
    }
    throw RunError(fmt::format("cannot save {}: {}; the windows that were saved before are intact",
                               path_, error.what()));
  }
  broken_ = false;
}

void ResultWriter::write_header(const RunHeader& header) {
  twin_ = std::make_unique<Hdf5File>(twin_path_, Hdf5File::Mode::create);
  twin_->set_attribute("format", format_name);
  twin_->set_attribute("format_version", format_version);
  for_each_column<RunInfo>(
      [&](const auto& each) { twin_->set_attribute(each.name, header.info.*each.member); });
  for (const auto* table : all_tables()) twin_->create_table(*table);
  twin_->append(table_spec<Endpoint>(), to_columns(header.endpoints));
  twin_->append(table_spec<Note>(), to_columns(header.notes));
  twin_->append(table_spec<LaunchRecord>(), to_columns(header.launches));
  twin_->append(table_spec<CaseRecord>(), to_columns(header.cases));
  twin_->append(table_spec<WorkloadRecord>(), to_columns(header.workloads));
  twin_->append(table_spec<EnvironmentRecord>(), to_columns(header.environment));
  twin_->append(table_spec<CounterName>(), to_columns(header.counter_names));
  twin_->append(table_spec<CheckRecord>(), to_columns(header.checks));
  twin_->append(table_spec<CableRecord>(), to_columns(header.cables));
}

void ResultWriter::publish_first(bool overwrite) {
  sync_twin();
  hold_visible();
  // A link fails if the file has appeared since the check; a rename would not.
  if (overwrite || link(twin_path_.c_str(), path_.c_str()) != 0) {
    if (!overwrite && errno == EEXIST) throw exists_already(path_);
    check_call(rename(twin_path_.c_str(), path_.c_str()));
  }
  sync_directory(path_);
  visible_ = std::move(twin_);
}

/// Call it just before the twin becomes visible.
void ResultWriter::hold_visible() {
  visible_inode_.reset(open(twin_path_.c_str(), O_RDONLY | O_CLOEXEC));
  check_call(visible_inode_ ? 0 : -1);
}

/// Whether our file is still at its path. If another is there, both must survive.
bool ResultWriter::claim_path() {
  struct stat ours {};
  struct stat there {};
  check_call(fstat(visible_inode_.get(), &ours));
  if (stat(path_.c_str(), &there) != 0) return false;
  if (there.st_dev == ours.st_dev && there.st_ino == ours.st_ino) return true;
  const auto taken = std::exchange(
      path_, fs::path(path_).replace_extension(fmt::format("{:08x}.h5", std::random_device()())));
  fmt::print(stderr,
             "fabricmark: warning: another program has replaced {}; this run goes on in {}\n",
             taken, path_);
  return false;
}

void ResultWriter::prepare_twin() {
  if (twin_lock_) return;
  const auto lock = [this] {
    twin_lock_.reset(open(twin_path_.c_str(), O_RDWR | O_CLOEXEC));
    return twin_lock_ && (flock(twin_lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
  };
  if (twin_ && lock()) return catch_up();
  // There is no twin yet, or a reader opened it while it was visible and must keep it as it is.
  twin_.reset();
  unlink(twin_path_.c_str());
  copy_whole(visible_inode_, twin_path_);
  twin_ = std::make_unique<Hdf5File>(twin_path_, Hdf5File::Mode::append);
  if (!lock()) throw RunError(errno_text(errno));
}

void ResultWriter::catch_up() {
  for (const auto* table : all_tables()) {
    const auto wanted = visible_->rows(*table);
    for (auto next = twin_->rows(*table); next < wanted; next = twin_->rows(*table)) {
      twin_->copy_next(*table, *visible_,
                       std::min(rows_per_copy - next % rows_per_copy, wanted - next));
      keeping_alive_ = true;
      keep_alive_();
      keeping_alive_ = false;
    }
  }
}

void ResultWriter::append(const TableSpec& table, const TableData& data) {
  guarded([&] {
    prepare_twin();
    twin_->append(table, data);
  });
}

void ResultWriter::sync_twin() {
  if (twin_) twin_->flush();
  const Descriptor file(open(twin_path_.c_str(), O_RDWR | O_CLOEXEC));
  check_call(file ? fsync(file.get()) : -1);
}

void ResultWriter::commit() {
  if (!twin_lock_) return;
  guarded([&] {
    sync_twin();
    twin_lock_.reset();
    // Link and rename work on NFS and Lustre, where an exchanging rename does not. Without hard
    // links, the next twin is a copy.
    const auto spare = twin_path_ + "-old";
    const bool kept = claim_path() && link(path_.c_str(), spare.c_str()) == 0;
    const ScopeExit tidy([&] { unlink(spare.c_str()); });
    hold_visible();
    check_call(rename(twin_path_.c_str(), path_.c_str()));
    std::swap(visible_, twin_);
    if (!kept || rename(spare.c_str(), twin_path_.c_str()) != 0) twin_.reset();
    sync_directory(path_);
  });
}

void ResultWriter::finish() {
  guarded([&] {
    prepare_twin();
    // Closing writes too, so it comes before the file is visible.
    twin_->flush();
    twin_.reset();
    sync_twin();
    twin_lock_.reset();
    claim_path();
    check_call(rename(twin_path_.c_str(), path_.c_str()));
    visible_.reset();
    sync_directory(path_);
  });
}

}  // namespace fabricmark
