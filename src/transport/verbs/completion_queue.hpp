#pragma once

#include <infiniband/verbs.h>

#include <array>

#include <endian.h>
#include <optional>
#include "base/owned.hpp"
#include "traffic/lanes.hpp"

namespace fabricmark {

/// Polls without a lock where the provider offers that, and with ibv_poll_cq elsewhere.
class CompletionQueue {
 public:
  static constexpr int burst = 32;

  CompletionQueue(ibv_context* context, int entries, bool try_lock_free, ibv_comp_channel* events);

  ibv_cq* get() const { return queue_.get(); }
  bool lock_free() const { return extended_ != nullptr; }

  /// Hands up to `burst` completions to `succeeded(completion)` or `failed(qp_num, fault)`. Returns
  /// how many, or a negative number if the queue itself is broken.
  template <class Succeeded, class Failed>
  int poll(Succeeded&& succeeded, Failed&& failed) {
    if (extended_ != nullptr) return poll_extended(succeeded, failed);
    const int count = ibv_poll_cq(get(), burst, taken_.data());
    for (int i = 0; i < count; ++i) {
      const ibv_wc& completion = taken_[i];
      if (completion.status == IBV_WC_SUCCESS) [[likely]] {
        succeeded(Plain{completion});
      } else {
        failed(completion.qp_num, fault(completion.status, completion.vendor_err));
      }
    }
    return count;
  }

 private:
  // Two views of a completion. Each field is read only if it is asked for.
  struct Plain {
    const ibv_wc& entry;
    std::uint64_t id() const { return entry.wr_id; }
    std::uint32_t pair_number() const { return entry.qp_num; }
    std::uint32_t length() const { return entry.byte_len; }
    std::optional<std::uint32_t> immediate() const {
      if ((entry.wc_flags & IBV_WC_WITH_IMM) == 0) return std::nullopt;
      return be32toh(entry.imm_data);
    }
  };

  struct Extended {
    ibv_cq_ex* queue;
    std::uint64_t id() const { return queue->wr_id; }
    std::uint32_t pair_number() const { return ibv_wc_read_qp_num(queue); }
    std::uint32_t length() const { return ibv_wc_read_byte_len(queue); }
    std::optional<std::uint32_t> immediate() const {
      if ((ibv_wc_read_wc_flags(queue) & IBV_WC_WITH_IMM) == 0) return std::nullopt;
      return be32toh(ibv_wc_read_imm_data(queue));
    }
  };

  static Fault fault(ibv_wc_status status, std::uint32_t vendor_code) {
    return {FlowStatus::transport_error, Fault::Source::completion, status, vendor_code};
  }

  template <class Succeeded, class Failed>
  int poll_extended(Succeeded& succeeded, Failed& failed) {
    ibv_poll_cq_attr attributes{};
    if (const int error = ibv_start_poll(extended_, &attributes)) return error == ENOENT ? 0 : -1;
    int count = 0;
    do {
      if (extended_->status == IBV_WC_SUCCESS) [[likely]] {
        succeeded(Extended{extended_});
      } else {
        failed(ibv_wc_read_qp_num(extended_),
               fault(extended_->status, ibv_wc_read_vendor_err(extended_)));
      }
    } while (++count < burst && ibv_next_poll(extended_) == 0);
    ibv_end_poll(extended_);
    return count;
  }

  Owned<ibv_cq, ibv_destroy_cq> queue_;
  ibv_cq_ex* extended_ = nullptr;
  std::array<ibv_wc, burst> taken_{};
};

}  // namespace fabricmark
