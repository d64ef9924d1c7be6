#include "store/hdf5_file.hpp"

#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "store/legacy/old_formats.hpp"

namespace fabricmark {
namespace {

/// Owns any HDF5 identifier.
using Handle = OwnedId<hid_t, H5Idec_ref>;

constexpr hsize_t numbers_per_chunk = 4096;
constexpr std::size_t chunk_bytes = numbers_per_chunk * sizeof(double);
/// Texts are padded in pieces of this size, however wide their column is.
constexpr std::size_t text_piece_bytes = 32 * chunk_bytes;
constexpr std::size_t metadata_cache_bytes = 512 << 10;

/// The innermost entry of HDF5's error stack is the cause.
std::string last_error() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  constexpr std::string_view marker = "error message = '";
  if (const auto at = cause.find(marker); at != std::string::npos) {
    const auto begin = at + marker.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  return cause.empty() ? "HDF5 gives no cause" : cause;
}

template <class Result>
Result check(Result result) {
  if (result < 0) throw RunError(last_error());
  return result;
}

Handle own(hid_t id) { return Handle(check(id)); }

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

Handle text_type(std::size_t width) {
  Handle type = own(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type.get(), width));
  check(H5Tset_strpad(type.get(), H5T_STR_NULLPAD));
  check(H5Tset_cset(type.get(), H5T_CSET_UTF8));
  return type;
}

/// Returns the text in one cell, as HDF5 has read it.
std::string text_in(std::string_view cell, bool is_in_heap) {
  if (is_in_heap) return legacy::take_heap_text(cell);
  return std::string(cell.substr(0, cell.find_last_not_of('\0') + 1));
}

bool holds_text(const ColumnSpec& column) {
  return std::holds_alternative<Strings>(column.prototype);
}

Handle number_type(const ColumnSpec& column) {
  // These are in the order of ColumnData's alternatives.
  const std::array plain{H5T_NATIVE_INT8, H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_DOUBLE};
  if (column.code_names.empty()) return own(H5Tcopy(plain.at(column.prototype.index())));
  Handle type = own(H5Tenum_create(H5T_NATIVE_INT8));
  std::int8_t code = 0;
  for (const auto& name : column.code_names) {
    check(H5Tenum_insert(type.get(), name.c_str(), &code));
    ++code;
  }
  return type;
}

void write_attribute(hid_t owner, const std::string& name, hid_t type, const void* value) {
  const Handle space = own(H5Screate(H5S_SCALAR));
  const Handle attribute =
      own(H5Acreate2(owner, name.c_str(), type, space.get(), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute.get(), type, value));
}

void write_attribute(hid_t owner, const std::string& name, const std::string& text) {
  write_attribute(owner, name, text_type(text.size() + 1).get(), text.c_str());
}

/// The handle is empty if there is no such attribute, or it is not one value of that class.
Handle open_attribute(hid_t owner, const std::string& name, H5T_class_t wanted) {
  if (check(H5Aexists(owner, name.c_str())) == 0) return {};
  Handle attribute = own(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
  const bool fits = H5Sget_simple_extent_npoints(own(H5Aget_space(attribute.get())).get()) == 1 &&
                    H5Tget_class(own(H5Aget_type(attribute.get())).get()) == wanted;
  return fits ? std::move(attribute) : Handle();
}

template <class Cell>
using Bits = std::array<char, sizeof(Cell)>;

/// Returns what a cell reads as until it is written, which is null where the column has one.
template <class Cell>
Cell blank(bool nullable) {
  if constexpr (std::is_floating_point_v<Cell>) return nullable ? NAN : 0;
  return nullable ? -1 : 0;
}

struct Dataset {
  Handle handle;
  /// The type of a cell in memory. For text it is the stored type.
  Handle type;
  bool nullable{};

  std::size_t width() const { return H5Tget_size(type.get()); }
  hsize_t texts_per_piece() const { return std::max<hsize_t>(text_piece_bytes / width(), 1); }

  hsize_t length() const {
    const Handle space = own(H5Dget_space(handle.get()));
    if (H5Sget_simple_extent_ndims(space.get()) != 1)
      throw RunError("a column has the wrong shape");
    return check(H5Sget_simple_extent_npoints(space.get()));
  }

  template <class Call, class Cells>
  void transfer(Call call, hsize_t first, hsize_t count, Cells* cells) const {
    const Handle in_file = own(H5Dget_space(handle.get()));
    check(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, &first, nullptr, &count, nullptr));
    const Handle in_memory = own(H5Screate_simple(1, &count, nullptr));
    check(call(handle.get(), type.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, cells));
  }

  /// Most columns of a large table are blank. They are only lengthened, and cost no time or space.
  template <class Cell>
  void append(const std::vector<Cell>& cells) const {
    const hsize_t first = lengthen(cells.size());
    const auto is_blank = [bits = std::bit_cast<Bits<Cell>>(blank<Cell>(nullable))](Cell cell) {
      return std::bit_cast<Bits<Cell>>(cell) == bits;
    };
    if (!std::ranges::all_of(cells, is_blank))
      transfer(H5Dwrite, first, cells.size(), cells.data());
  }

  /// The column must be wide enough for `texts`.
  void append(const Strings& texts) const {
    const hsize_t first = lengthen(texts.size());
    if (std::ranges::all_of(texts, &std::string::empty)) return;
    const std::size_t bytes = width();
    for (hsize_t next = 0; next < texts.size(); next += texts_per_piece()) {
      const hsize_t count = std::min<hsize_t>(texts_per_piece(), texts.size() - next);
      std::string padded(count * bytes, '\0');
      for (hsize_t row = 0; row < count; ++row) texts[next + row].copy(&padded[row * bytes], bytes);
      transfer(H5Dwrite, first + next, count, padded.data());
    }
  }

  /// Returns the length that it had.
  hsize_t lengthen(hsize_t count) const {
    const hsize_t before = length();
    const hsize_t after = before + count;
    if (count > 0) check(H5Dset_extent(handle.get(), &after));
    return before;
  }

  /// Appends the next chunk of `from` as it is stored. Returns false for a blank one, which is not.
  bool append_stored_chunk(const Dataset& from, hsize_t first) const {
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(from.handle.get(), &first, &size) < 0 || size == 0) return false;
    std::vector<char> stored(size);
    std::uint32_t skipped_filters = 0;
    check(H5Dread_chunk(from.handle.get(), H5P_DEFAULT, &first, &skipped_filters, stored.data()));
    lengthen(numbers_per_chunk);
    check(H5Dwrite_chunk(handle.get(), H5P_DEFAULT, skipped_filters, &first, size, stored.data()));
    return true;
  }

  /// Appends the next `count` rows of `from`. Whole chunks need not be compressed again.
  template <class Cell>
  void copy(const Dataset& from, hsize_t count) const {
    for (hsize_t next = length(), end = next + count; next < end; next += count) {
      count = std::min(end - next, numbers_per_chunk - next % numbers_per_chunk);
      if (std::is_arithmetic_v<Cell> && count == numbers_per_chunk &&
          append_stored_chunk(from, next))
        continue;
      std::vector<Cell> cells;
      from.read(next, count, cells);
      append(cells);
    }
  }

  template <class Cell>
  void read(hsize_t first, hsize_t count, std::vector<Cell>& cells) const {
    cells.resize(count);
    if (count > 0) transfer(H5Dread, first, count, cells.data());
  }

  void read(hsize_t first, hsize_t count, Strings& texts) const {
    const std::size_t bytes = width();
    const bool is_in_heap = H5Tis_variable_str(type.get()) > 0;
    for (const hsize_t end = first + count; first < end; first += count) {
      count = std::min(texts_per_piece(), end - first);
      std::string cells(count * bytes, '\0');
      transfer(H5Dread, first, count, cells.data());
      for (hsize_t row = 0; row < count; ++row)
        texts.push_back(text_in({&cells[row * bytes], bytes}, is_in_heap));
    }
  }
};

std::string path_of(const TableSpec& table, const ColumnSpec& column) {
  return table.path + "/" + column.name;
}

Dataset open_column(hid_t file, const TableSpec& table, const ColumnSpec& column) {
  Handle dataset = own(H5Dopen2(file, path_of(table, column).c_str(), H5P_DEFAULT));
  Handle type = holds_text(column) ? own(H5Dget_type(dataset.get())) : number_type(column);
  if (holds_text(column) &&
      (H5Tget_class(type.get()) != H5T_STRING || H5Tget_size(type.get()) == 0))
    throw RunError(path_of(table, column) + " does not hold text");
  return {std::move(dataset), std::move(type), column.nullable};
}

Dataset create_column(hid_t file, const TableSpec& table, const ColumnSpec& column,
                      std::size_t text_width) {
  Handle type = holds_text(column) ? text_type(text_width) : number_type(column);
  const hsize_t per_chunk =
      std::clamp<hsize_t>(chunk_bytes / H5Tget_size(type.get()), 1, numbers_per_chunk);
  const Handle creation = own(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation.get(), 1, &per_chunk));
  if (!holds_text(column)) check(H5Pset_shuffle(creation.get()));
  check(H5Pset_deflate(creation.get(), 1));
  check(H5Pset_fletcher32(creation.get()));
  std::visit(
      [&]<class Cell>(const std::vector<Cell>& /*prototype*/) {
        if constexpr (std::is_arithmetic_v<Cell>) {
          const Cell fill = blank<Cell>(column.nullable);
          check(H5Pset_fill_value(creation.get(), type.get(), &fill));
        }
      },
      column.prototype);
  const hsize_t empty = 0;
  const hsize_t unlimited = H5S_UNLIMITED;
  const Handle space = own(H5Screate_simple(1, &empty, &unlimited));
  Handle dataset = own(H5Dcreate2(file, path_of(table, column).c_str(), type.get(), space.get(),
                                  H5P_DEFAULT, creation.get(), H5P_DEFAULT));
  write_attribute(dataset.get(), "description", column.help);
  if (!column.unit.empty()) write_attribute(dataset.get(), "units", column.unit);
  if (column.nullable) {
    const double null = std::holds_alternative<std::vector<double>>(column.prototype) ? NAN : -1;
    write_attribute(dataset.get(), "null_value", H5T_NATIVE_DOUBLE, &null);
  }
  return {std::move(dataset), std::move(type), column.nullable};
}

}  // namespace

struct Hdf5File::Handles {
  Handle file;
  std::map<std::string, std::vector<Dataset>> tables;
  std::int64_t format = INT64_MAX;

  std::vector<Dataset>& columns(const TableSpec& table) {
    if (const auto found = tables.find(table.path); found != tables.end()) return found->second;
    std::vector<Dataset> datasets;
    for (const auto& column : table.columns) {
      if (std::max(table.first_format, column.first_format) > format) {
        datasets.emplace_back();
        continue;
      }
      datasets.push_back(open_column(file.get(), table, column));
      if (datasets.back().length() != datasets.front().length())
        throw RunError("the columns of " + table.path + " differ in length");
    }
    return tables[table.path] = std::move(datasets);
  }

  /// Rewrites a text column that is narrower than `width`. It grows by at least half each time, so
  /// that all its rewrites together cost a small multiple of its final size.
  void widen(const TableSpec& table, std::size_t index, std::size_t width) {
    Dataset& narrow = columns(table)[index];
    if (width <= narrow.width()) return;
    const ColumnSpec& column = table.columns[index];
    // A dataset that is open outlives its name.
    check(H5Ldelete(file.get(), path_of(table, column).c_str(), H5P_DEFAULT));
    Dataset wide =
        create_column(file.get(), table, column, std::max(width, narrow.width() * 3 / 2));
    wide.copy<std::string>(narrow, narrow.length());
    narrow = std::move(wide);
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
  for (const auto& column : table.columns) create_column(file, table, column, 1);
}

std::int64_t Hdf5File::rows(const TableSpec& table) {
  if (table.first_format > handles_->format) return 0;
  return static_cast<std::int64_t>(handles_->columns(table).front().length());
}

void Hdf5File::append(const TableSpec& table, const TableData& data) {
  const auto& datasets = handles_->columns(table);
  for (std::size_t index = 0; index < datasets.size(); ++index) {
    if (const auto* texts = std::get_if<Strings>(&data[index]); texts != nullptr && !texts->empty())
      handles_->widen(table, index,
                      std::ranges::max_element(*texts, {}, &std::string::size)->size());
    std::visit([&](const auto& cells) { datasets[index].append(cells); }, data[index]);
  }
}

void Hdf5File::copy_next(const TableSpec& table, Hdf5File& from, std::int64_t count) {
  const auto& sources = from.handles_->columns(table);
  const auto& targets = handles_->columns(table);
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (holds_text(table.columns[index])) handles_->widen(table, index, sources[index].width());
    std::visit(
        [&]<class Cell>(const std::vector<Cell>& /*prototype*/) {
          targets[index].copy<Cell>(sources[index], count);
        },
        table.columns[index].prototype);
  }
}

TableData Hdf5File::read(const TableSpec& table, std::int64_t first, std::int64_t count) {
  TableData data;
  for (const Dataset& dataset : handles_->columns(table)) {
    const ColumnSpec& column = table.columns[data.size()];
    if (!dataset.handle) {
      std::visit(
          [&](auto& cells) { cells.resize(count, std::decay_t<decltype(cells[0])>(cells[0])); },
          data.emplace_back(column.absent));
      continue;
    }
    std::visit([&](auto& cells) { dataset.read(first, count, cells); },
               data.emplace_back(column.prototype));
    const auto is_unknown = [&](std::int8_t code) {
      return code < 0 || code >= std::ssize(column.code_names);
    };
    if (!column.code_names.empty() &&
        std::ranges::any_of(std::get<std::vector<std::int8_t>>(data.back()), is_unknown))
      throw RunError(path_of(table, column) + " holds an unknown value");
  }
  return data;
}

void Hdf5File::flush() { check(H5Fflush(handles_->file.get(), H5F_SCOPE_GLOBAL)); }

}  // namespace fabricmark
