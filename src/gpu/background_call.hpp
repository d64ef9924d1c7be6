#pragma once

#include <chrono>
#include <future>
#include <thread>
#include <type_traits>
#include <utility>

#include "base/clock.hpp"

namespace fabricmark {

/// Makes a call into a driver that may never return. Unlike std::async's, its future can be dropped
/// without waiting, so `call` must own all that it uses.
template <class Call>
auto call_in_background(Call call) {
  std::packaged_task<std::invoke_result_t<Call>()> task(std::move(call));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

template <class Result>
bool returns_within(const std::future<Result>& result, Nanos patience) {
  return result.wait_for(std::chrono::nanoseconds(patience)) == std::future_status::ready;
}

}  // namespace fabricmark
