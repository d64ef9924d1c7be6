#pragma once

#include <string_view>

#include "objects.hpp"

namespace strict {

// These two answers may change if the requester tries again.
constexpr ibv_wc_status no_answer = IBV_WC_RETRY_EXC_ERR;
constexpr ibv_wc_status no_receive = IBV_WC_RNR_RETRY_EXC_ERR;

/// Carries a request out at its target, and returns what an RC requester would learn.
ibv_wc_status deliver(Pair& sender, const Request& request);

/// The payload as it arrives: intact, or as STRICT_CORRUPT says. Valid until the next call.
std::string_view in_transit(Pair& sender, std::string_view payload);
bool repeats_atomic(Pair& sender);

}  // namespace strict
