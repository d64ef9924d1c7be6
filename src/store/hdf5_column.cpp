#include "store/hdf5_column.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace fabricmark {
namespace {

/// Texts are padded in pieces of this size, however wide their column is.
constexpr std::size_t text_piece_bytes = 32 * chunk_bytes;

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

}  // namespace

StoredColumn StoredColumn::open(hid_t file, const std::string& path, const ColumnSpec& spec) {
  StoredColumn column(file, path, spec);
  column.dataset_ = own(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  column.type_ = holds_text(spec) ? own(H5Dget_type(column.dataset_.get())) : number_type(spec);
  if (holds_text(spec) && (H5Tget_class(column.type_.get()) != H5T_STRING || column.width() == 0))
    throw RunError(path + " does not hold text");
  return column;
}

StoredColumn StoredColumn::create(hid_t file, const std::string& path, const ColumnSpec& spec,
                                  std::size_t text_width) {
  StoredColumn column(file, path, spec);
  column.type_ = holds_text(spec) ? text_type(text_width) : number_type(spec);
  const hsize_t per_chunk = std::clamp<hsize_t>(chunk_bytes / column.width(), 1, numbers_per_chunk);
  const Handle creation = own(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation.get(), 1, &per_chunk));
  if (!holds_text(spec)) check(H5Pset_shuffle(creation.get()));
  check(H5Pset_deflate(creation.get(), 1));
  check(H5Pset_fletcher32(creation.get()));
  std::visit(
      [&]<class Cell>(const std::vector<Cell>& /*prototype*/) {
        if constexpr (std::is_arithmetic_v<Cell>) {
          const Cell fill = blank_cell<Cell>(spec.nullable);
          check(H5Pset_fill_value(creation.get(), column.type_.get(), &fill));
        }
      },
      spec.prototype);
  const hsize_t empty = 0;
  const hsize_t unlimited = H5S_UNLIMITED;
  const Handle space = own(H5Screate_simple(1, &empty, &unlimited));
  column.dataset_ = own(H5Dcreate2(file, path.c_str(), column.type_.get(), space.get(), H5P_DEFAULT,
                                   creation.get(), H5P_DEFAULT));
  write_attribute(column.dataset_.get(), "description", spec.help);
  if (!spec.unit.empty()) write_attribute(column.dataset_.get(), "units", spec.unit);
  if (spec.nullable) {
    const double null = std::holds_alternative<std::vector<double>>(spec.prototype) ? NAN : -1;
    write_attribute(column.dataset_.get(), "null_value", H5T_NATIVE_DOUBLE, &null);
  }
  return column;
}

hsize_t StoredColumn::length() const {
  const Handle space = own(H5Dget_space(dataset_.get()));
  if (H5Sget_simple_extent_ndims(space.get()) != 1) throw RunError("a column has the wrong shape");
  return check(H5Sget_simple_extent_npoints(space.get()));
}

hsize_t StoredColumn::texts_per_piece() const {
  return std::max<hsize_t>(text_piece_bytes / width(), 1);
}

/// `call` is H5Dread or H5Dwrite.
void StoredColumn::transfer(auto call, hsize_t first, hsize_t count, auto* cells) const {
  const Handle in_file = own(H5Dget_space(dataset_.get()));
  check(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, &first, nullptr, &count, nullptr));
  const Handle in_memory = own(H5Screate_simple(1, &count, nullptr));
  check(call(dataset_.get(), type_.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, cells));
}

ColumnData StoredColumn::read(hsize_t first, hsize_t count) const {
  ColumnData data = std::visit(
      [&]<class Cell>(const std::vector<Cell>& /*prototype*/) -> ColumnData {
        if constexpr (std::is_arithmetic_v<Cell>) {
          std::vector<Cell> numbers(count);
          if (count > 0) transfer(H5Dread, first, count, numbers.data());
          return numbers;
        } else {
          return read_texts(first, count);
        }
      },
      spec_->prototype);
  const auto is_unknown = [&](std::int8_t code) {
    return code < 0 || code >= std::ssize(spec_->code_names);
  };
  if (!spec_->code_names.empty() &&
      std::ranges::any_of(std::get<std::vector<std::int8_t>>(data), is_unknown))
    throw RunError(path_ + " holds an unknown value");
  return data;
}

Strings StoredColumn::read_texts(hsize_t first, hsize_t count) const {
  const std::size_t bytes = width();
  const bool is_in_heap = H5Tis_variable_str(type_.get()) > 0;
  Strings texts;
  for (const hsize_t end = first + count; first < end; first += count) {
    count = std::min(texts_per_piece(), end - first);
    std::string cells(count * bytes, '\0');
    transfer(H5Dread, first, count, cells.data());
    for (hsize_t row = 0; row < count; ++row)
      texts.push_back(text_in({&cells[row * bytes], bytes}, is_in_heap));
  }
  return texts;
}

/// Returns the length that it had.
hsize_t StoredColumn::lengthen(hsize_t count) {
  const hsize_t before = length();
  const hsize_t after = before + count;
  if (count > 0) check(H5Dset_extent(dataset_.get(), &after));
  return before;
}

/// Rewrites a text column that is narrower than `wanted`. It grows by at least half each time, so
/// that all its rewrites together cost a small multiple of its final size.
void StoredColumn::widen(std::size_t wanted) {
  if (wanted <= width()) return;
  // A dataset that is open outlives its name.
  check(H5Ldelete(file_, path_.c_str(), H5P_DEFAULT));
  StoredColumn wide = create(file_, path_, *spec_, std::max(wanted, width() * 3 / 2));
  wide.copy_next(*this, length());
  *this = std::move(wide);
}

/// Most columns of a large table are blank. They are only lengthened, and cost no time or space.
template <class Cell>
void StoredColumn::append_cells(std::span<const Cell> numbers) {
  const hsize_t first = lengthen(numbers.size());
  if (!are_blank(numbers, spec_->nullable))
    transfer(H5Dwrite, first, numbers.size(), numbers.data());
}

void StoredColumn::append_cells(std::span<const std::string> texts) {
  if (texts.empty()) return;
  const std::size_t longest = std::ranges::max_element(texts, {}, &std::string::size)->size();
  widen(longest);
  const hsize_t first = lengthen(texts.size());
  if (longest == 0) return;
  const std::size_t bytes = width();
  for (hsize_t next = 0; next < texts.size(); next += texts_per_piece()) {
    const hsize_t count = std::min<hsize_t>(texts_per_piece(), texts.size() - next);
    std::string padded(count * bytes, '\0');
    for (hsize_t row = 0; row < count; ++row) texts[next + row].copy(&padded[row * bytes], bytes);
    transfer(H5Dwrite, first + next, count, padded.data());
  }
}

void StoredColumn::append_chunks(const EncodedChunks& chunks) {
  if (chunks.empty()) return;
  hsize_t first = lengthen(chunks.size() * numbers_per_chunk);
  if (first % numbers_per_chunk != 0)
    throw RunError(path_ + " does not have the rows it was given");
  for (const EncodedChunk& chunk : chunks) {
    if (!chunk.empty())
      check(H5Dwrite_chunk(dataset_.get(), H5P_DEFAULT, 0, &first, chunk.size(), chunk.data()));
    first += numbers_per_chunk;
  }
}

void StoredColumn::append(const ColumnData& cells, const EncodedChunks& encoded) {
  std::visit(
      [&](const auto& typed) {
        this->append_cells(
            std::span(typed).first(typed.size() - encoded.size() * numbers_per_chunk));
      },
      cells);
  append_chunks(encoded);
}

bool StoredColumn::is_all_blank() const {
  H5D_space_status_t status{};
  check(H5Dget_space_status(dataset_.get(), &status));
  return status == H5D_SPACE_STATUS_NOT_ALLOCATED;
}

/// Appends the next chunk of `from` as it is stored. Returns false for a blank one, which is not.
bool StoredColumn::append_stored_chunk(const StoredColumn& from, hsize_t first) {
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(from.dataset_.get(), &first, &size) < 0 || size == 0) return false;
  std::vector<char> stored(size);
  std::uint32_t skipped_filters = 0;
  check(H5Dread_chunk(from.dataset_.get(), H5P_DEFAULT, &first, &skipped_filters, stored.data()));
  lengthen(numbers_per_chunk);
  check(H5Dwrite_chunk(dataset_.get(), H5P_DEFAULT, skipped_filters, &first, size, stored.data()));
  return true;
}

void StoredColumn::copy_next(const StoredColumn& from, hsize_t count) {
  if (holds_text(*spec_)) widen(from.width());
  bool may_be_all_blank = true;
  for (hsize_t next = length(), end = next + count; next < end; next += count) {
    count = std::min<hsize_t>(end - next, numbers_per_chunk - next % numbers_per_chunk);
    // A whole chunk of numbers need not be compressed again.
    if (!holds_text(*spec_) && count == numbers_per_chunk) {
      if (append_stored_chunk(from, next)) continue;
      if (std::exchange(may_be_all_blank, false) && from.is_all_blank()) {
        lengthen(end - next);
        return;
      }
    }
    append(from.read(next, count));
  }
}

}  // namespace fabricmark
