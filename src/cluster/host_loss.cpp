#include "cluster/host_loss.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace fabricmark {

std::string encode_loss(const HostLoss& loss) {
  return fmt::format("{}/{}/{}", loss.host, loss.peer, static_cast<int>(loss.sign));
}

std::optional<HostLoss> decode_loss(std::string_view word) {
  const Strings fields = split(word, '/');
  const auto sign = fields.size() == 3 ? whole_number(fields[2]) : std::nullopt;
  if (!sign || *sign > static_cast<int>(HostLoss::Sign::dead)) return std::nullopt;
  return HostLoss{static_cast<HostLoss::Sign>(*sign), fields[0], fields[1]};
}

}  // namespace fabricmark
