#include "transport/verbs/completion_queue.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "transport/verbs/region.hpp"

namespace fabricmark {

CompletionQueue::CompletionQueue(ibv_context* context, int entries, bool try_lock_free,
                                 ibv_comp_channel* events) {
  ibv_cq_init_attr_ex attributes{};
  attributes.cqe = entries;
  attributes.channel = events;
  attributes.wc_flags = IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM;
  attributes.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
  attributes.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
  if (try_lock_free) extended_ = ibv_create_cq_ex(context, &attributes);
  queue_.reset(extended_ != nullptr ? ibv_cq_ex_to_cq(extended_)
                                    : ibv_create_cq(context, entries, nullptr, events, 0));
  if (!queue_) {
    const int error = errno;
    throw RunError(fmt::format("cannot create a completion queue of {} entries: {}{}", entries,
                               errno_text(error), locked_memory_hint(error)));
  }
}

}  // namespace fabricmark
