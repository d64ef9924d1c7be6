#pragma once

#include <optional>
#include <string_view>

#include "model/host_loss.hpp"

namespace fabricmark {

/// Writes a loss as one word, to pass between the head and the ranks.
std::string encode_loss(const HostLoss& loss);
std::optional<HostLoss> decode_loss(std::string_view word);

}  // namespace fabricmark
