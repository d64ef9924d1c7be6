#include "transport/verbs/loopback_read.hpp"

#include <sched.h>

#include "model/operations.hpp"
#include "transport/verbs/bring_up.hpp"
#include "transport/verbs/pair_defaults.hpp"

namespace fabricmark {
namespace {

[[noreturn]] void fail(const std::string& cause) {
  throw RunError("cannot flush writes to the GPU by a loopback read: " + cause +
                 "; check the port, or turn validate off");
}

void require(int error) {
  if (error != 0) fail(errno_text(std::abs(error)));
}

}  // namespace

LoopbackRead::LoopbackRead(ibv_pd* domain, const ChosenNic& nic, const EngineSetup& setup)
    : patience_(setup.window.flow_timeout),
      landing_(domain, Slots(1, 1), 1, {.access = IBV_ACCESS_LOCAL_WRITE}, setup.keep_alive),
      completions_(domain->context, 2, false, nullptr) {
  ibv_qp_init_attr attributes{};
  attributes.qp_type = IBV_QPT_RC;
  attributes.send_cq = attributes.recv_cq = completions_.get();
  attributes.cap = {1, 1, 1, 1, 0};
  pair_.reset(ibv_create_qp(domain, &attributes));
  if (!pair_) fail(errno_text(errno));

  const WorkloadSettings& wanted = setup.workload.settings;
  const PortOffer offer = make_offer(*nic.port, nic, wanted);
  const Path path = find_path(offer, offer);
  if (!path.problem.empty()) fail(path.problem);
  const PairSettings settings{.port = nic.port->number,
                              .service_level = static_cast<int>(wanted.verbs.service_level),
                              .timeout = qp_timeout_of(wanted, patience_),
                              .retries = static_cast<int>(wanted.verbs.retries)};
  require(initialise(pair_.get(), settings, offer.pkey_index, IBV_ACCESS_REMOTE_READ));
  require(make_ready_to_receive(pair_.get(), settings, path, {pair_->qp_num, 0}, 0));
  require(make_ready_to_send(pair_.get(), settings, path));
}

void LoopbackRead::read(const std::byte* address, std::uint32_t key) {
  const Region landing = landing_.part(0);
  ibv_sge segment{landing.address(), 1, landing.local_key};
  ibv_send_wr request{};
  request.sg_list = &segment;
  request.num_sge = 1;
  request.opcode = IBV_WR_RDMA_READ;
  request.send_flags = IBV_SEND_SIGNALED;
  request.wr.rdma = {reinterpret_cast<std::uint64_t>(address), key};
  ibv_send_wr* refused = nullptr;
  require(ibv_post_send(pair_.get(), &request, &refused));
  for (const Nanos deadline = monotonic_now() + patience_;; sched_yield()) {
    const bool late = monotonic_now() > deadline;
    ibv_wc completion{};
    const int count = ibv_poll_cq(completions_.get(), 1, &completion);
    if (count > 0 && completion.status == IBV_WC_SUCCESS) return;
    if (count > 0) fail(ibv_wc_status_str(completion.status));
    if (count < 0 || late) fail("it did not complete");
  }
}

}  // namespace fabricmark
