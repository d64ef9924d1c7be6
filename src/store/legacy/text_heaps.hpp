// Formats 1 to 3 have variable-length text, which HDF5 keeps in heaps without a checksum.
#pragma once

#include <functional>

#include "base/text.hpp"

namespace fabricmark::legacy {

/// Appends `count` texts to `texts`. `read` has HDF5 fill a buffer with pointers to them.
void read_heap_texts(std::size_t count, const std::function<void(void*)>& read, Strings& texts);

/// Looks in the first 256 MiB of an open file for a heap in which an entry's head is zeros, as a
/// failed copy leaves it. HDF5 loops for ever over such a heap.
bool has_zeroed_text_heap(int file);

}  // namespace fabricmark::legacy
