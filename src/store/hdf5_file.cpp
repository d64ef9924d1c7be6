#include "store/hdf5_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "store/hdf5_column.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t metadata_cache_bytes = 512 << 10;

/// HDF5 excuses only ENOSYS, but NFS without lockd gives ENOLCK, and Cray's DVS gives 524.
bool can_be_locked(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return !file || flock(file.get(), LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK;
}

/// HDF5 would let the cache grow with the file, and a writer only needs the ends of the tables.
void fix_metadata_cache(hid_t access) {
  H5AC_cache_config_t config{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  check(H5Pget_mdc_config(access, &config));
  config.set_initial_size = true;
  config.initial_size = config.min_size = config.max_size = metadata_cache_bytes;
  check(H5Pset_mdc_config(access, &config));
}

/// Links and attributes stay in their object's header, under its checksum. Only an attribute of
/// over 64 KiB cannot.
Handle group_properties(hid_t kind) {
  constexpr unsigned most_in_header = 1024;
  Handle creation = own(H5Pcreate(kind));
  check(H5Pset_link_phase_change(creation.get(), most_in_header, 0));
  check(H5Pset_attr_phase_change(creation.get(), most_in_header, 0));
  return creation;
}

/// The handle is empty if there is no such attribute, or it is not one value of that class.
Handle open_attribute(hid_t owner, const std::string& name, H5T_class_t wanted) {
  if (check(H5Aexists(owner, name.c_str())) == 0) return {};
  Handle attribute = own(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
  const bool fits = H5Sget_simple_extent_npoints(own(H5Aget_space(attribute.get())).get()) == 1 &&
                    H5Tget_class(own(H5Aget_type(attribute.get())).get()) == wanted;
  return fits ? std::move(attribute) : Handle();
}

std::string path_of(const TableSpec& table, const ColumnSpec& column) {
  return table.path + "/" + column.name;
}

/// Makes a column that has the first cell of `cells`, `count` times.
ColumnData repeated(const ColumnData& cells, std::size_t count) {
  return std::visit([&](const auto& its) { return ColumnData(std::vector(count, its[0])); }, cells);
}

}  // namespace

struct Hdf5File::Handles {
  /// A column that came after the file's format is null, as are those of a table that it lacks.
  using Columns = std::vector<std::optional<StoredColumn>>;

  Handle file;
  std::map<std::string, Columns> tables;
  std::int64_t format = INT64_MAX;

  Columns& columns(const TableSpec& table) {
    if (const auto found = tables.find(table.path); found != tables.end()) return found->second;
    Columns opened;
    const bool is_absent =
        table.is_sparse && H5Lexists(file.get(), table.path.c_str(), H5P_DEFAULT) <= 0;
    for (const auto& column : table.columns) {
      if (is_absent || std::max(table.first_format, column.first_format) > format) {
        opened.emplace_back();
        continue;
      }
      opened.emplace_back(StoredColumn::open(file.get(), path_of(table, column), column));
      if (opened.back()->length() != opened.front()->length())
        throw RunError("the columns of " + table.path + " differ in length");
    }
    return tables[table.path] = std::move(opened);
  }
};

void Hdf5File::set_up_thread() {
  // Closing a file on a full disk fails, and HDF5's exit handler then crashes on it.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5File::Hdf5File(const std::string& path, Mode mode) : handles_(std::make_unique<Handles>()) {
  // This variable would override the locking below, and lock readers out for a whole run.
  if (mode != Mode::read) unsetenv("HDF5_USE_FILE_LOCKING");
  set_up_thread();
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  // This is the default driver, unless HDF5_DRIVER is set. We rely on its locks and descriptor.
  check(H5Pset_fapl_sec2(access.get()));
  check(H5Pset_file_locking(access.get(), mode == Mode::read && can_be_locked(path), true));
  // A writer only ever returns to a column's last chunk, and with one slot it keeps no other.
  const std::size_t slots = mode == Mode::read ? 31 : 1;
  check(H5Pset_cache(access.get(), 0, slots, 4 * chunk_bytes, 1.0));
  if (mode == Mode::read) {
    handles_->file = own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get()));
    return;
  }
  fix_metadata_cache(access.get());
  // The superblock is of the 1.8 format, since that of 1.10 marks a file as open for writing, and
  // readers refuse it during a run and after a kill. The rest is of the 1.10 format, the first
  // whose chunk indexes have checksums.
  check(H5Pset_libver_bounds(access.get(), H5F_LIBVER_V18, H5F_LIBVER_V110));
  handles_->file =
      own(mode == Mode::create ? H5Fcreate(path.c_str(), H5F_ACC_TRUNC,
                                           group_properties(H5P_FILE_CREATE).get(), access.get())
                               : H5Fopen(path.c_str(), H5F_ACC_RDWR, access.get()));
  check(H5Fset_libver_bounds(handles_->file.get(), H5F_LIBVER_V110, H5F_LIBVER_V110));
}

Hdf5File::~Hdf5File() = default;

bool Hdf5File::is_one(const std::string& path) {
  set_up_thread();
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing) && H5Fis_hdf5(path.c_str()) > 0;
}

int Hdf5File::descriptor() const {
  void* descriptor = nullptr;
  check(H5Fget_vfd_handle(handles_->file.get(), H5P_DEFAULT, &descriptor));
  return *static_cast<int*>(descriptor);
}

void Hdf5File::set_attribute(const std::string& name, const std::string& text) {
  write_attribute(handles_->file.get(), name, text);
}

void Hdf5File::set_attribute(const std::string& name, std::int64_t number) {
  write_attribute(handles_->file.get(), name, H5T_NATIVE_INT64, &number);
}

std::string Hdf5File::text_attribute(const std::string& name) const {
  const Handle attribute = open_attribute(handles_->file.get(), name, H5T_STRING);
  if (!attribute) return "";
  const Handle type = own(H5Aget_type(attribute.get()));
  std::string cell(H5Tget_size(type.get()), '\0');
  check(H5Aread(attribute.get(), type.get(), cell.data()));
  return text_in(cell, H5Tis_variable_str(type.get()) > 0);
}

std::optional<std::int64_t> Hdf5File::number_attribute(const std::string& name) const {
  const Handle attribute = open_attribute(handles_->file.get(), name, H5T_INTEGER);
  if (!attribute) return std::nullopt;
  std::int64_t number = 0;
  check(H5Aread(attribute.get(), H5T_NATIVE_INT64, &number));
  return number;
}

void Hdf5File::assume_format(std::int64_t version) { handles_->format = version; }

void Hdf5File::create_table(const TableSpec& table) {
  const Handle with_parents = own(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(with_parents.get(), 1));
  const hid_t file = handles_->file.get();
  own(H5Gcreate2(file, table.path.c_str(), with_parents.get(),
                 group_properties(H5P_GROUP_CREATE).get(), H5P_DEFAULT));
  for (const auto& column : table.columns)
    StoredColumn::create(file, path_of(table, column), column);
  handles_->tables.erase(table.path);
}

std::int64_t Hdf5File::rows(const TableSpec& table) {
  const auto& first = handles_->columns(table).front();
  return first ? static_cast<std::int64_t>(first->length()) : 0;
}

void Hdf5File::append(const TableSpec& table, const TableData& data,
                      const std::vector<EncodedChunks>& encoded) {
  if (!handles_->columns(table).front()) {
    if (row_count(data) == 0) return;
    create_table(table);
  }
  const EncodedChunks none;
  auto& columns = handles_->columns(table);
  for (std::size_t index = 0; index < columns.size(); ++index)
    columns[index]->append(data[index], encoded.empty() ? none : encoded[index]);
}

void Hdf5File::copy_next(const TableSpec& table, Hdf5File& from, std::int64_t count) {
  if (!handles_->columns(table).front()) create_table(table);
  auto source = from.handles_->columns(table).begin();
  for (auto& column : handles_->columns(table)) column->copy_next(**source++, count);
}

TableData Hdf5File::read(const TableSpec& table, std::int64_t first, std::int64_t count) {
  TableData data;
  for (const auto& column : handles_->columns(table)) {
    const ColumnSpec& spec = table.columns[data.size()];
    data.push_back(column ? column->read(first, count) : repeated(spec.prototype, count));
  }
  return data;
}

void Hdf5File::flush() { check(H5Fflush(handles_->file.get(), H5F_SCOPE_GLOBAL)); }

}  // namespace fabricmark
