// Preloaded in front of the real libibverbs, damages one message of each queue pair in its source
// buffer, just before it is posted. Only sends and writes of at least 64 bytes count, and their
// addresses must be the program's own, not an iova.
//
//   TAMPER=flip    xor byte 37 with 0x10
//   TAMPER=swap    exchange the 16 bytes at offset 16 with those at 48
//   TAMPER=stale   put the queue pair's previous payload there
//   TAMPER_AT=N    which message, from 0; 20 by default

#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace {

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

constexpr std::size_t smallest_victim = 64;

struct History {
  long messages = 0;
  std::string previous_payload;
};

std::mutex mutex;
std::map<ibv_qp*, History> histories;
std::map<ibv_context*, decltype(ibv_context_ops::post_send)> real_posts;

std::string setting(const char* name, const char* otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : otherwise;
}

char* start_of(const ibv_sge& segment) {
  return reinterpret_cast<char*>(segment.addr);  // NOLINT(performance-no-int-to-ptr)
}

std::string gather(const ibv_send_wr& request) {
  std::string payload;
  for (int index = 0; index < request.num_sge; ++index) {
    payload.append(start_of(request.sg_list[index]), request.sg_list[index].length);
  }
  return payload;
}

void scatter(const std::string& payload, const ibv_send_wr& request) {
  std::size_t done = 0;
  for (int index = 0; index < request.num_sge; ++index) {
    done += payload.copy(start_of(request.sg_list[index]), request.sg_list[index].length, done);
  }
}

void damage(std::string& payload, const std::string& previous) {
  static const std::string kind = setting("TAMPER", "");
  if (kind == "flip") {
    payload[37] ^= 0x10;
  } else if (kind == "swap") {
    std::swap_ranges(&payload[16], &payload[32], &payload[48]);
  } else if (kind == "stale") {
    previous.copy(payload.data(), payload.size());
  } else if (!kind.empty()) {
    std::fputs("tamper: TAMPER is flip, swap or stale\n", stderr);
    std::abort();
  }
}

void inspect(History& history, const ibv_send_wr& request) {
  static const long victim = std::stol(setting("TAMPER_AT", "20"));
  const bool carries_payload = request.opcode <= IBV_WR_SEND_WITH_IMM;
  if (!carries_payload || history.messages > victim) return;
  std::string payload = gather(request);
  if (payload.size() < smallest_victim) return;
  if (history.messages++ == victim) {
    damage(payload, history.previous_payload);
    scatter(payload, request);
  }
  history.previous_payload = std::move(payload);
}

int post_send(ibv_qp* qp, ibv_send_wr* first, ibv_send_wr** refused) {
  std::unique_lock guard(mutex);
  for (const auto* request = first; request != nullptr; request = request->next) {
    inspect(histories[qp], *request);
  }
  const auto real_post = real_posts.at(qp->context);
  guard.unlock();
  return real_post(qp, first, refused);
}

}  // namespace

ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = REAL(ibv_open_device)(device);
  if (context == nullptr) return nullptr;
  const std::lock_guard guard(mutex);
  real_posts[context] = context->ops.post_send;
  context->ops.post_send = post_send;
  return context;
}

int ibv_destroy_qp(ibv_qp* qp) {
  {
    const std::lock_guard guard(mutex);
    histories.erase(qp);
  }
  return REAL(ibv_destroy_qp)(qp);
}
