#include "shared_memory.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>

namespace strict {
namespace {

constexpr std::size_t file_bytes = std::size_t{1} << 34;
constexpr std::uint32_t has_waiters = 1U << 31;

/// The start of the file. Blocks of a power of two follow, and a free one names the next.
struct Header {
  Lock lock;
  std::uint64_t bytes_used;
  std::uint64_t first_free[64];
  alignas(64) char tables[table_bytes];
};

char* map_fabric() {
  if (knobs().fabric == nullptr)
    die("STRICT_FABRIC", "name a file for the job's processes to share");
  // Yama lets only ancestors reach this process's memory. A kernel without it says EINVAL.
  if (prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0) != 0 && errno != EINVAL) {
    die("cannot let other processes reach this one (PR_SET_PTRACER)", std::strerror(errno));
  }
  const int file = open(knobs().fabric, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, file_bytes) != 0) die(knobs().fabric, std::strerror(errno));
  void* start = mmap(nullptr, file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) die(knobs().fabric, std::strerror(errno));
  close(file);
  // Reading ahead or dumping core would fill the holes.
  madvise(start, file_bytes, MADV_RANDOM);
  madvise(start, file_bytes, MADV_DONTDUMP);
  return static_cast<char*>(start);
}

Header& header() { return *static_cast<Header*>(address_of(0)); }
std::uint64_t& next_free(std::uint64_t offset) {
  return *static_cast<std::uint64_t*>(address_of(offset));
}
int size_class(std::size_t bytes) { return bytes <= 64 ? 6 : std::bit_width(bytes - 1); }

/// Returns false if its patience, which must be under a second, ran out.
bool sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, Nanos patience) {
  const timespec limit{0, patience};
  return syscall(SYS_futex, &word, FUTEX_WAIT, value, &limit) == 0 || errno != ETIMEDOUT;
}

void wake_one(std::atomic<std::uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, 1); }

}  // namespace

Nanos now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void Lock::lock() {
  static const std::uint32_t self = getpid();
  std::uint32_t seen = 0;
  if (holder_.compare_exchange_strong(seen, self)) return;
  while (true) {
    seen = 0;
    if (holder_.compare_exchange_strong(seen, self | has_waiters)) return;
    if (!holder_.compare_exchange_strong(seen, seen | has_waiters)) continue;
    seen |= has_waiters;
    const bool abandoned = !sleep_while(holder_, seen, 100'000 * microsecond) &&
                           kill(static_cast<pid_t>(seen & ~has_waiters), 0) != 0 && errno == ESRCH;
    if (abandoned && holder_.compare_exchange_strong(seen, self | has_waiters)) return;
  }
}

void Lock::unlock() {
  if ((holder_.exchange(0) & has_waiters) != 0) wake_one(holder_);
}

void Doorbell::ring() {
  ++rings_;
  wake_one(rings_);
}

void Doorbell::wait(std::uint32_t rings_seen, Nanos patience) {
  sleep_while(rings_, rings_seen, patience);
}

void* address_of(std::uint64_t offset) {
  static char* const start = map_fabric();
  return start + offset;
}

void* shared_tables() { return header().tables; }

std::uint64_t allocate(std::size_t bytes) {
  const std::lock_guard guard(header().lock);
  std::uint64_t& first_free = header().first_free[size_class(bytes)];
  if (const std::uint64_t reused = first_free; reused != 0) {
    first_free = next_free(reused);
    return reused;
  }
  const std::uint64_t fresh = sizeof(Header) + header().bytes_used;
  header().bytes_used += std::uint64_t{1} << size_class(bytes);
  if (sizeof(Header) + header().bytes_used > file_bytes) die(knobs().fabric, "the fabric is full");
  return fresh;
}

void deallocate(std::uint64_t offset, std::size_t bytes) {
  const std::lock_guard guard(header().lock);
  std::uint64_t& first_free = header().first_free[size_class(bytes)];
  next_free(offset) = first_free;
  first_free = offset;
}

}  // namespace strict
