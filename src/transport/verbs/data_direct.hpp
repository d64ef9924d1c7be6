// Data Direct, which only a recent libmlx5 has. It is looked up at run time, since the program
// must also start with older versions, and without that library.
#pragma once

#include <infiniband/verbs.h>
#include <string>

namespace fabricmark {

/// Returns the path for RdmaPort, or "" if the device has no such function.
std::string data_direct_path(ibv_context* context);

/// Registers memory as ibv_reg_dmabuf_mr does.
ibv_mr* register_data_direct(ibv_pd* domain, std::uint64_t offset, std::size_t length,
                             std::uint64_t iova, int descriptor, int access);

}  // namespace fabricmark
