#pragma once

// Takes an RC queue pair from RESET to RTS. Each step returns 0 or an errno, and passes exactly the
// attributes that it needs: real NICs refuse any other mask.

#include <infiniband/verbs.h>

#include "transport/verbs/path.hpp"

namespace fabricmark {

struct PairSettings {
  int port{};
  int service_level{};
  int traffic_class{};
  int timeout{};
  std::uint32_t first_sequence{};
};

struct RemotePair {
  std::uint32_t number{};
  std::uint32_t first_sequence{};
};

int initialise(ibv_qp* pair, int port, int pkey_index, unsigned remote_access);
int make_ready_to_receive(ibv_qp* pair, const PairSettings& settings, const Path& path,
                          RemotePair remote);
int make_ready_to_send(ibv_qp* pair, const PairSettings& settings, const Path& path);

}  // namespace fabricmark
