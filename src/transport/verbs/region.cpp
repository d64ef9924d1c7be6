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

Region::Region(ibv_pd* domain, const Slots& slots, unsigned access, bool relaxed_ordering)
    : slots_(slots), buffer_(slots.bytes()) {
  const auto register_with = [&](unsigned flags) {
    registration_.reset(ibv_reg_mr_iova2(domain, buffer_.data(), buffer_.size(), address(), flags));
    return registration_ != nullptr;
  };
  relaxed_ordering_ = relaxed_ordering && register_with(access | IBV_ACCESS_RELAXED_ORDERING);
  if (!relaxed_ordering_ && !register_with(access)) {
    const int error = errno;
    throw RunError(fmt::format("cannot register {}: {}{}", format_rough_bytes(buffer_.size()),
                               errno_text(error), locked_memory_hint(error)));
  }
}

}  // namespace fabricmark
