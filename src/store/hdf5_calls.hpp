// What a file and its columns both ask of HDF5: identifiers, errors, text and attributes.
#pragma once

#include <hdf5.h>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "store/legacy/old_formats.hpp"

namespace fabricmark {

/// Owns any HDF5 identifier.
using Handle = OwnedId<hid_t, H5Idec_ref>;

/// The innermost entry of HDF5's error stack is the cause.
inline std::string last_error() {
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

inline Handle own(hid_t id) { return Handle(check(id)); }

inline Handle text_type(std::size_t width) {
  Handle type = own(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type.get(), width));
  check(H5Tset_strpad(type.get(), H5T_STR_NULLPAD));
  check(H5Tset_cset(type.get(), H5T_CSET_UTF8));
  return type;
}

/// Returns the text in one cell, as HDF5 has read it.
inline std::string text_in(std::string_view cell, bool is_in_heap) {
  if (is_in_heap) return legacy::take_heap_text(cell);
  return std::string(cell.substr(0, cell.find_last_not_of('\0') + 1));
}

inline void write_attribute(hid_t owner, const std::string& name, hid_t type, const void* value) {
  const Handle space = own(H5Screate(H5S_SCALAR));
  const Handle attribute =
      own(H5Acreate2(owner, name.c_str(), type, space.get(), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute.get(), type, value));
}

inline void write_attribute(hid_t owner, const std::string& name, const std::string& text) {
  write_attribute(owner, name, text_type(text.size() + 1).get(), text.c_str());
}

}  // namespace fabricmark
