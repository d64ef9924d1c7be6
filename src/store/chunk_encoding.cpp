#include "store/chunk_encoding.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "base/error.hpp"

namespace fabricmark {
namespace {

/// A plane has the same byte of each cell of a chunk.
using Plane = std::array<std::uint8_t, numbers_per_chunk>;

/// Deflate spends most of its time on the planes that it cannot shorten. Their bytes take most
/// values, and so do the steps between them, unlike those of a count.
bool is_noise(const Plane& plane) {
  constexpr std::size_t sample = 512;
  // Random bytes give about 220.
  constexpr int many_values = 160;
  std::array<std::uint8_t, 256> values{};
  std::array<std::uint8_t, 256> steps{};
  for (std::size_t at = 0; at < sample; ++at) {
    values[plane[at]] = 1;
    steps[static_cast<std::uint8_t>(plane[at + 1] - plane[at])] = 1;
  }
  return std::reduce(values.begin(), values.end(), 0) > many_values &&
         std::reduce(steps.begin(), steps.end(), 0) > many_values;
}

void put_little_endian(EncodedChunk& out, std::uint16_t value) {
  out.push_back(static_cast<std::uint8_t>(value));
  out.push_back(static_cast<std::uint8_t>(value >> 8));
}

/// Appends a block without compression, as in section 3.2.4 of RFC 1951.
void put_stored_block(EncodedChunk& out, std::span<const std::uint8_t> bytes, bool is_last) {
  out.push_back(is_last ? 1 : 0);
  put_little_endian(out, static_cast<std::uint16_t>(bytes.size()));
  put_little_endian(out, static_cast<std::uint16_t>(~bytes.size()));
  out.insert(out.end(), bytes.begin(), bytes.end());
}

/// HDF5 sums big-endian words, and gives 65535 for a multiple of it. The sums are never 0 here.
void put_fletcher32(EncodedChunk& out) {
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t at = 0; at < out.size(); at += 2) {
    sum += 256U * out[at] + (at + 1 < out.size() ? out[at + 1] : 0U);
    sum_of_sums += sum;
  }
  for (const std::uint64_t each : {sum, sum_of_sums})
    put_little_endian(out, static_cast<std::uint16_t>((each - 1) % 65535 + 1));
}

/// Makes each plane into deflate blocks of its own, which end on a whole byte.
class ChunkEncoder {
 public:
  ChunkEncoder() {
    // A negative size asks for no header. The window only has to hold a plane.
    constexpr int window_bits = -13;
    constexpr int memory_level = 7;
    if (deflateInit2(&stream_, 1, Z_DEFLATED, window_bits, memory_level, Z_DEFAULT_STRATEGY) !=
        Z_OK)
      throw RunError("zlib could not start");
  }
  ChunkEncoder(const ChunkEncoder&) = delete;
  ChunkEncoder& operator=(const ChunkEncoder&) = delete;
  ~ChunkEncoder() { deflateEnd(&stream_); }

  /// The result is a stream of RFC 1950, followed by its checksum.
  EncodedChunk encode(std::span<const std::byte> cells) {
    const std::size_t width = cells.size() / numbers_per_chunk;
    EncodedChunk out{0x78, 0x01};
    uLong adler = 1;
    Plane plane{};
    for (std::size_t byte = 0; byte < width; ++byte) {
      for (std::size_t cell = 0; cell < plane.size(); ++cell)
        plane[cell] = static_cast<std::uint8_t>(cells[cell * width + byte]);
      adler = adler32(adler, plane.data(), numbers_per_chunk);
      put_plane(out, plane);
    }
    put_stored_block(out, {}, true);
    for (const int shift : {24, 16, 8, 0}) out.push_back(static_cast<std::uint8_t>(adler >> shift));
    put_fletcher32(out);
    return out;
  }

 private:
  void put_plane(EncodedChunk& out, const Plane& plane) {
    if (std::equal(plane.begin() + 1, plane.end(), plane.begin())) {
      EncodedChunk& known = constant_planes_[plane[0]];
      if (known.empty()) put_deflated(known, plane);
      out.insert(out.end(), known.begin(), known.end());
    } else if (is_noise(plane)) {
      put_stored_block(out, plane, false);
    } else {
      put_deflated(out, plane);
    }
  }

  void put_deflated(EncodedChunk& out, const Plane& plane) {
    deflateReset(&stream_);
    stream_.next_in = plane.data();
    stream_.avail_in = numbers_per_chunk;
    stream_.next_out = room_.data();
    stream_.avail_out = static_cast<uInt>(room_.size());
    if (deflate(&stream_, Z_SYNC_FLUSH) != Z_OK || stream_.avail_out == 0)
      throw RunError("zlib could not compress a chunk");
    out.insert(out.end(), room_.data(), stream_.next_out);
  }

  z_stream stream_{};
  std::array<std::uint8_t, 2 * numbers_per_chunk> room_{};
  std::map<std::uint8_t, EncodedChunk> constant_planes_;
};

}  // namespace

std::vector<EncodedChunks> encode_chunks(const TableSpec& table, const TableData& data) {
  ChunkEncoder encoder;
  std::vector<EncodedChunks> columns(data.size());
  for (std::size_t column = 0; column < data.size(); ++column) {
    const auto encode_all = [&]<class Cell>(const std::vector<Cell>& cells) {
      if constexpr (std::is_arithmetic_v<Cell>) {
        for (auto at = cells.size() % numbers_per_chunk; at < cells.size();
             at += numbers_per_chunk) {
          const std::span<const Cell> chunk(&cells[at], numbers_per_chunk);
          columns[column].push_back(are_blank(chunk, table.columns[column].nullable)
                                        ? EncodedChunk()
                                        : encoder.encode(std::as_bytes(chunk)));
        }
      }
    };
    std::visit(encode_all, data[column]);
  }
  return columns;
}

}  // namespace fabricmark
