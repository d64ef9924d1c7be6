#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "base/owned.hpp"
#include "store/background_file_io.hpp"
#include "store/format.hpp"
#include "store/hdf5_file.hpp"
#include "store/kept_rows.hpp"
#include "store/pending_rows.hpp"

namespace fabricmark {

/// Writes a result file that is whole at every instant. Rows go to a hidden twin; `commit` syncs
/// it and swaps the two by rename. The former file becomes the twin, and is given only the rows
/// that it lacks, so saving costs the new data and not the whole.
class ResultWriter {
 public:
  /// Publishes the header at once, with what is `kept` of the file that it replaces. If nothing is,
  /// that file stays until `replace_earlier`. `keep_alive` is called while the disk is busy.
  ResultWriter(const std::string& path, bool overwrite, const RunHeader& header,
               std::function<void()> keep_alive, const KeptRows* kept = nullptr);
  ResultWriter(const ResultWriter&) = delete;
  ResultWriter& operator=(const ResultWriter&) = delete;
  ~ResultWriter();

  template <Tabular Record>
  void append(const std::vector<Record>& rows) {
    for (std::span<const Record> left(rows); !left.empty();) {
      PendingRows& pending = pending_rows(table_spec<Record>());
      left = pending.add(left);
      if (pending.is_full()) pass_on_batch(pending);
    }
  }
  /// A long series of appends needs this between them, so that the other ranks hear from this one.
  void keep_alive() { io_.keep_alive(); }

  /// Returns where the file is now, which may change at any commit.
  const std::string& path() const { return path_; }
  /// Returns the path of the result that is still to be replaced, or "" if there is none.
  const std::string& earlier_path() const { return earlier_path_; }

  /// Makes the appended rows durable and visible.
  void commit();
  /// Commits for the last time, and closes the file.
  void finish();

  /// Moves what is committed to the place of the earlier result, if there is one.
  void replace_earlier();
  /// Does the same, but gives the earlier result another name, which it returns unless that is
  /// gone.
  std::string move_earlier_aside();

 private:
  PendingRows& pending_rows(const TableSpec& table);
  void pass_on_batch(PendingRows& pending);
  void write_pending();
  void require_unbroken() const;
  void guarded(const std::function<void()>& step);
  std::string in_folder(const std::string& path) const;
  void write_header(const RunHeader& header);
  void publish_first(bool overwrite);
  bool lock_twin();
  void copy_to_twin(const Descriptor& from);
  void prepare_twin();
  void catch_up();
  void sync_twin();
  void restore_twin();
  void swap_in_twin();
  bool keep_or_change_path();
  void hold_visible();

  std::string path_;
  std::string earlier_path_;
  /// This path is absolute, since the working folder may be deleted.
  std::filesystem::path folder_;
  std::string twin_path_;
  BackgroundFileIo io_;
  std::unique_ptr<Hdf5File> visible_;
  std::unique_ptr<Hdf5File> twin_;
  /// This lock is held while the twin has all that is visible and may be written.
  Descriptor twin_lock_;
  /// The visible file, wherever it has been moved. At first it is the one that will be replaced.
  Descriptor visible_inode_;
  /// Each table is here under its path.
  std::map<std::string, PendingRows> pending_;
  bool broken_ = false;
};

}  // namespace fabricmark
