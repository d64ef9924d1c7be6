#include "store/result_writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <random>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "store/file_system.hpp"
#include "store/result_claim.hpp"

namespace fabricmark {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t rows_per_copy = 65536;

std::string random_tag() { return fmt::format("{:08x}", std::random_device()()); }

}  // namespace

ResultWriter::ResultWriter(const std::string& path, bool overwrite, const RunHeader& header,
                           std::function<void()> keep_alive, const KeptRows* kept)
    : path_(link_target(path)),
      folder_(fs::absolute(path_).parent_path()),
      // The name is unique, so that two runs that were given one path cannot write into one file.
      twin_path_(hidden_beside(path_, "twin-" + random_tag())),
      io_(path_, std::move(keep_alive)) {
  const ScopeExit tidy([this] { unlink(twin_path_.c_str()); });
  guarded([&] {
    if (overwrite) visible_inode_.reset(open(path_.c_str(), O_PATH | O_CLOEXEC));
    if (visible_inode_ && kept == nullptr)
      earlier_path_ = std::exchange(path_, partial_path_of(path_));
    create_like(visible_inode_, twin_path_);
    write_header(header);
    if (kept != nullptr) copy_kept_rows(*kept, *twin_, [this] { io_.note_progress(); });
    for (const auto* table : all_tables())
      pending_.try_emplace(table->path, *table, twin_->rows(*table));
    if (kept != nullptr) {
      // HDF5 would not let this process read a file that it has open for writing.
      twin_->flush();
      twin_.reset();
    }
    publish_first(overwrite);
  });
}

ResultWriter::~ResultWriter() { unlink(twin_path_.c_str()); }

std::string ResultWriter::in_folder(const std::string& path) const {
  return folder_ / fs::path(path).filename();
}

void ResultWriter::require_unbroken() const {
  if (broken_) throw RunError(path_ + " cannot take more after an earlier failure");
}

void ResultWriter::guarded(const std::function<void()>& step) {
  require_unbroken();
  broken_ = true;
  try {
    io_.run([&] {
      Hdf5File::set_up_thread();
      step();
    });
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    const bool is_there = access(in_folder(path_).c_str(), F_OK) == 0;
    throw RunError(fmt::format("cannot save {}: {}; {}", path_, error.what(),
                               is_there ? "the windows that were saved before are intact"
                                        : "no file is left there, so run again with an --output "
                                          "that can be written"));
  }
  broken_ = false;
}

void ResultWriter::write_header(const RunHeader& header) {
  twin_ = std::make_unique<Hdf5File>(twin_path_, Hdf5File::Mode::create);
  twin_->set_attribute("format", format_name);
  twin_->set_attribute("format_version", format_version);
  for_each_column<RunInfo>(
      [&](const auto& each) { twin_->set_attribute(each.name, header.info.*each.member); });
  for (const auto* table : all_tables()) {
    if (!table->is_sparse) twin_->create_table(*table);
  }
  const auto write_table = [&]<class Record>(const std::vector<Record>& rows) {
    twin_->append(table_spec<Record>(), to_columns(rows));
  };
  write_table(std::vector{header.info});
  RunHeader::for_each_table(header, write_table);
}

void ResultWriter::publish_first(bool overwrite) {
  sync_twin();
  hold_visible();
  // A link fails if the file has appeared since the check; a rename would not.
  if (overwrite || link(twin_path_.c_str(), path_.c_str()) != 0) {
    if (!overwrite && errno == EEXIST) throw exists_already(path_);
    check_call(rename(twin_path_.c_str(), path_.c_str()));
  }
  sync_folder(folder_);
  visible_ = std::move(twin_);
}

/// Keeps a descriptor of the twin, which is about to become visible.
void ResultWriter::hold_visible() {
  visible_inode_.reset(open(twin_path_.c_str(), O_RDONLY | O_CLOEXEC));
  check_call(visible_inode_ ? 0 : -1);
}

/// Returns whether our file is still at its path. If another is there, both must survive.
bool ResultWriter::keep_or_change_path() {
  if (is_at(visible_inode_, path_)) return true;
  // The working folder may have been deleted too.
  if (!is_at(Descriptor(open(folder_.c_str(), O_PATH | O_CLOEXEC)),
             fs::path(path_).parent_path() / "."))
    path_ = in_folder(path_);
  if (access(path_.c_str(), F_OK) != 0) {
    print_line(stderr, "fabricmark: warning: {} was removed in mid-run, and is written again",
               path_);
    return false;
  }
  const auto taken = std::exchange(path_, fs::path(path_).replace_extension(random_tag() + ".h5"));
  print_line(stderr, "fabricmark: warning: another program has replaced {}; this run goes on in {}",
             taken, path_);
  return false;
}

bool ResultWriter::lock_twin() {
  twin_lock_.reset(open(twin_path_.c_str(), O_RDWR | O_CLOEXEC));
  return twin_lock_ && (flock(twin_lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

void ResultWriter::copy_to_twin(const Descriptor& from) {
  twin_.reset();
  unlink(twin_path_.c_str());
  // A file that is open outlives its folder.
  fs::create_directories(folder_);
  copy_whole(from, twin_path_, [this] { io_.note_progress(); });
  twin_ = std::make_unique<Hdf5File>(twin_path_, Hdf5File::Mode::append);
  if (!lock_twin()) throw RunError(errno_text(errno));
}

void ResultWriter::prepare_twin() {
  if (twin_lock_) return;
  if (twin_ && lock_twin()) return catch_up();
  // There is no twin yet, or a reader opened it while it was visible and must keep it as it is.
  copy_to_twin(visible_inode_);
}

void ResultWriter::catch_up() {
  for (const auto* table : all_tables()) {
    const auto wanted = visible_->rows(*table);
    for (auto next = twin_->rows(*table); next < wanted; next = twin_->rows(*table)) {
      twin_->copy_next(*table, *visible_,
                       std::min(rows_per_copy - next % rows_per_copy, wanted - next));
      io_.note_progress();
    }
  }
}

PendingRows& ResultWriter::pending_rows(const TableSpec& table) {
  require_unbroken();
  return pending_.at(table.path);
}

void ResultWriter::pass_on_batch(PendingRows& pending) {
  guarded([&] {
    prepare_twin();
    pending.pass_on_batch(*twin_);
  });
}

void ResultWriter::write_pending() {
  prepare_twin();
  for (auto& [path, rows] : pending_) {
    rows.write_all(*twin_);
    io_.note_progress();
  }
}

/// Syncs the twin, and gives it any mode that the visible file has been given since.
void ResultWriter::sync_twin() {
  if (twin_) twin_->flush();
  const Descriptor file(open(twin_path_.c_str(), O_RDWR | O_CLOEXEC));
  check_call(file ? 0 : -1);
  copy_permissions(visible_inode_, file);
  check_call(fsync(file.get()));
}

/// The rows that are not yet committed are only in the twin, so one that was deleted is copied.
void ResultWriter::restore_twin() {
  if (is_at(twin_lock_, twin_path_)) return;
  twin_->flush();
  const Descriptor deleted = std::move(twin_lock_);
  copy_to_twin(deleted);
}

void ResultWriter::commit() {
  if (twin_lock_ ||
      std::ranges::any_of(pending_, [](const auto& each) { return !each.second.empty(); })) {
    guarded([this] {
      write_pending();
      swap_in_twin();
    });
  }
  io_.pass_on_interruption();
}

void ResultWriter::swap_in_twin() {
  restore_twin();
  sync_twin();
  twin_lock_.reset();
  // Link and rename work on NFS and Lustre, where an exchanging rename does not. Without hard
  // links, the next twin is a copy.
  const auto spare = twin_path_ + "-old";
  const bool kept = keep_or_change_path() && link(path_.c_str(), spare.c_str()) == 0;
  const ScopeExit tidy([&] { unlink(spare.c_str()); });
  hold_visible();
  check_call(rename(twin_path_.c_str(), path_.c_str()));
  std::swap(visible_, twin_);
  if (!kept || rename(spare.c_str(), twin_path_.c_str()) != 0) twin_.reset();
  sync_folder(folder_);
}

void ResultWriter::finish() {
  guarded([&] {
    write_pending();
    restore_twin();
    // Closing writes too, so it comes before the file is visible.
    twin_->flush();
    twin_.reset();
    sync_twin();
    twin_lock_.reset();
    keep_or_change_path();
    check_call(rename(twin_path_.c_str(), path_.c_str()));
    visible_.reset();
    sync_folder(folder_);
  });
}

void ResultWriter::replace_earlier() {
  if (earlier_path_.empty()) return;
  guarded([&] {
    const auto target = fs::path(path_).replace_filename(fs::path(earlier_path_).filename());
    check_call(rename(path_.c_str(), target.c_str()));
    path_ = target;
    earlier_path_.clear();
    sync_folder(folder_);
  });
}

std::string ResultWriter::move_earlier_aside() {
  std::string aside = fs::path(earlier_path_).replace_extension(random_tag() + ".h5");
  guarded([&] {
    if (rename(earlier_path_.c_str(), aside.c_str()) == 0) return;
    check_call(errno == ENOENT ? 0 : -1);
    aside.clear();
  });
  replace_earlier();
  return aside;
}

}  // namespace fabricmark
