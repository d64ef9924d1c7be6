#pragma once

#include <optional>
#include <string_view>

#include "model/host_loss.hpp"

namespace fabricmark {

/// One word, for the way between the head and the ranks.
std::string encode_loss(const HostLoss& loss);
std::optional<HostLoss> decode_loss(std::string_view word);

}  // namespace fabricmark
