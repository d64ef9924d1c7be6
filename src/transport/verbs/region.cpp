#include "transport/verbs/region.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "host/machine.hpp"

namespace fabricmark {

std::string locked_memory_hint(int error) {
  const auto limit = locked_memory_limit();
  if (!limit || (error != ENOMEM && error != EPERM)) return "";
  return fmt::format(
      "; locked memory is limited to {}, so raise ulimit -l (under Slurm: LimitMEMLOCK=infinity "
      "for slurmd, and PropagateResourceLimitsExcept=MEMLOCK)",
      format_rough_bytes(*limit));
}

Arena::Arena(ibv_pd* domain, const Slots& per_part, std::size_t parts, const Options& options,
             const std::function<void()>& keep_alive)
    : slots_(per_part),
      parts_(parts),
      buffer_(bytes(), options.huge_pages),
      relaxed_ordering_(options.relaxed_ordering) {
  const auto size = options.registers_each_part ? slots_.bytes() : bytes();
  for (std::int64_t offset = 0; offset < bytes(); offset += size) {
    keep_alive();
    register_range(domain, buffer_.data() + offset, size, options.access);
  }
}

void Arena::register_range(ibv_pd* domain, std::byte* base, std::int64_t size, unsigned access) {
  auto& registration = registrations_.emplace_back();
  const auto register_with = [&](unsigned flags) {
    registration.reset(
        ibv_reg_mr_iova2(domain, base, size, reinterpret_cast<std::uint64_t>(base), flags));
    return registration != nullptr;
  };
  relaxed_ordering_ = relaxed_ordering_ && register_with(access | IBV_ACCESS_RELAXED_ORDERING);
  if (!relaxed_ordering_ && !register_with(access)) {
    const int error = errno;
    throw RunError(fmt::format("cannot register {}: {}{}", format_rough_bytes(bytes()),
                               errno_text(error), locked_memory_hint(error)));
  }
}

Region Arena::part(std::size_t lane) const {
  const auto& registration = registrations_[lane % registrations_.size()];
  return {buffer_.data() + static_cast<std::int64_t>(lane % parts_) * slots_.bytes(), slots_,
          registration->lkey, registration->rkey};
}

}  // namespace fabricmark
