#pragma once

// Takes a queue pair from RESET to RTS. Each step returns 0 or an errno, and passes exactly the
// attributes that it needs: real NICs refuse any other mask.

#include <infiniband/verbs.h>

#include "base/owned.hpp"
#include "transport/verbs/path.hpp"

namespace fabricmark {

struct PairSettings {
  int port{};
  int service_level{};
  int traffic_class{};
  int timeout{};
  std::uint32_t first_sequence{};
  int retries{};
  int rnr_retries{};
  /// On UD, the key keeps out the datagrams of other windows.
  std::uint32_t queue_key{};
};

struct RemotePair {
  std::uint32_t number{};
  std::uint32_t first_sequence{};
};

/// An RNR timer of 0 would be 655 ms.
inline constexpr std::uint8_t rnr_timer_640_us = 12;

/// Returns null and sets errno unless it gets the depth and inline size that were asked for.
Owned<ibv_qp, ibv_destroy_qp> create_pair(ibv_pd* domain, ibv_qp_init_attr attributes);

ibv_ah_attr address_vector(const PairSettings& settings, const Path& path,
                           std::uint32_t flow_label);
ibv_mtu mtu_code(int bytes);
int modify_pair(ibv_qp* pair, ibv_qp_attr& attributes, int mask);

int initialise(ibv_qp* pair, const PairSettings& settings, int pkey_index, unsigned remote_access);
int make_ready_to_receive(ibv_qp* pair, const PairSettings& settings, const Path& path,
                          RemotePair remote, std::uint32_t flow_label);
int make_ready_to_send(ibv_qp* pair, const PairSettings& settings, const Path& path);

}  // namespace fabricmark
