// A thread for each context does what a NIC does while the program is not polling: it executes
// requests and raises events.

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <utility>

#include "objects.hpp"

namespace strict {
namespace {

constexpr Nanos neglect_limit = 500 * microsecond;
constexpr Nanos retry_interval = 100 * microsecond;

/// Returns how long the queue can be left alone.
Nanos tend_requests(Queue& queue) {
  const std::unique_lock guard(queue.senders, std::try_to_lock);
  const bool program_sleeps = queue.ring->arming != CompletionRing::Arming::none;
  if (guard.owns_lock()) {
    if (queue.busy.empty()) return neglect_limit;
    if ((program_sleeps || now() - queue.neglected_since > neglect_limit) && advance(queue))
      return 0;
  }
  return program_sleeps ? retry_interval : neglect_limit;
}

void raise_completion_events(Queue& queue) {
  for (int due = queue.ring->events_due.exchange(0); due > 0; --due) {
    own(queue.channel).events.add(&queue);
  }
}

void raise_alarms(Context& context) {
  for (Pair* pair : context.pairs) {
    const std::lock_guard guard(lock_of(*pair));
    if (const auto alarm = std::exchange(pair->endpoint->alarm, {})) raise_event(*pair, *alarm);
  }
}

void* serve(void* argument) {
  Context& context = *static_cast<Context*>(argument);
  while (true) {
    const std::uint32_t rings_seen = context.mailbox->doorbell.rings();
    Nanos rest = neglect_limit;
    {
      const std::lock_guard guard(context.mutex);
      if (context.closing) return nullptr;
      for (Queue* queue : context.queues) {
        rest = std::min(rest, tend_requests(*queue));
        raise_completion_events(*queue);
      }
      if (context.mailbox->has_alarms.exchange(false)) raise_alarms(context);
    }
    if (rest > 0) {
      context.mailbox->doorbell.wait(rings_seen, rest);
    } else {
      sched_yield();
    }
  }
}

}  // namespace

void start_server(Context& context) {
  if (context.server) return;
  context.mailbox = Shared<Mailbox>::make();
  // The program's signals must go to its own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&context.server.emplace(), nullptr, serve, &context);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) die("cannot start a thread", std::strerror(error));
  pthread_setname_np(*context.server, "strict_nic");
}

void stop_server(Context& context) {
  if (!context.server) return;
  {
    const std::lock_guard guard(context.mutex);
    context.closing = true;
  }
  context.mailbox->doorbell.ring();
  pthread_join(*context.server, nullptr);
  context.mailbox.release();
}

}  // namespace strict
