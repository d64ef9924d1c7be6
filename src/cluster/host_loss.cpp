#include "cluster/host_loss.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace fabricmark {

std::string encode_loss(const Loss& loss) {
  return fmt::format("{}/{}/{}", loss.host, loss.peer, static_cast<int>(loss.sign));
}

std::optional<Loss> decode_loss(std::string_view word) {
  const Strings fields = split(word, '/');
  const auto sign = fields.size() == 3 ? whole_number(fields[2]) : std::nullopt;
  if (!sign || *sign > static_cast<int>(Loss::Sign::dead)) return std::nullopt;
  return Loss{static_cast<Loss::Sign>(*sign), fields[0], fields[1]};
}

}  // namespace fabricmark
