#include "store/result_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "store/legacy/crash_as_error.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Hdf5File> open_file(const std::string& path) {
  // A live run may swap the file between our open and our lock. On NFS, a swap can also leave no
  // file for a moment.
  for (int attempt = 1;; ++attempt) {
    const bool is_last = attempt == 3;
    if (attempt > 1) sleep_for(100 * millisecond);
    if (access(path.c_str(), R_OK) != 0) {
      const auto cause = errno_text(errno);
      if (!is_last) continue;
      throw InputError(fmt::format("{}: cannot read it: {}; check the path", path, cause));
    }
    try {
      return std::make_unique<Hdf5File>(path, Hdf5File::Mode::read);
    } catch (const RunError& error) {
      if (!is_last) continue;
      throw InputError(fmt::format(
          "{}: not a whole HDF5 file ({}); give a file that fabricmark run wrote, or copy it again",
          path, error.what()));
    }
  }
}

}  // namespace

template <class Call>
auto ResultReader::call_hdf5(Call&& call) const {
  const CrashAsError guard(damaged("the HDF5 library crashed on it"));
  try {
    return call();
  } catch (const RunError& error) {
    throw damaged(error.what());
  }
}

ResultReader::ResultReader(std::string path, Header wanted) : path_(std::move(path)) {
  file_ = call_hdf5([&] { return open_file(path_); });
  header_.format = call_hdf5([&] { return read_format(); });
  file_->assume_format(header_.format);
  const auto info = read<RunInfo>();
  if (info.empty()) throw damaged("its table info is empty");
  header_.info = info.front();
  if (wanted == Header::info_only) return;
  RunHeader::for_each_table(
      header_, [&]<class Record>(std::vector<Record>& rows) { rows = read<Record>(); });
}

std::int64_t ResultReader::read_format() const {
  const auto version = file_->number_attribute("format_version");
  if (version && legacy::is_old(*version) && legacy::has_zeroed_text_heap(file_->descriptor()))
    throw damaged("zeros stand in place of some text");
  if (!version || file_->text_attribute("format") != format_name) {
    throw InputError(
        path_ +
        ": an HDF5 file, but not a fabricmark result; give a file that fabricmark run wrote");
  }
  if (*version > format_version) {
    throw InputError(fmt::format(
        "{}: has format version {}, and this fabricmark reads up to {}; upgrade fabricmark", path_,
        *version, format_version));
  }
  return *version;
}

std::string ResultReader::attribute(const std::string& name) const {
  return call_hdf5([&] { return file_->text_attribute(name); });
}

InputError ResultReader::damaged(const std::string& cause) const {
  return InputError(
      fmt::format("{}: is damaged ({}); copy it again from where it was written", path_, cause));
}

TableData ResultReader::read(const TableSpec& table, std::int64_t first, std::int64_t most) {
  const auto count = std::min(most, rows(table) - first);
  return call_hdf5([&] { return file_->read(table, first, count); });
}

std::int64_t ResultReader::rows(const TableSpec& table) {
  return call_hdf5([&] { return file_->rows(table); });
}

}  // namespace fabricmark
