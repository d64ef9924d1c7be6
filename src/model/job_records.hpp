#pragma once

// What a job's transfers did in a window. Each record is a table of the result file.

#include "model/job.hpp"
#include "model/row_keys.hpp"

namespace fabricmark {

/// An `unfinished` transfer became due, and one that is `not_started` never did.
enum class TransferStatus : std::int8_t { finished, unfinished, not_started };
constexpr auto names_of(TransferStatus) {
  return std::to_array<std::string_view>({"finished", "unfinished", "not_started"});
}

struct TransferRecord {
  std::int32_t window{};
  std::int32_t workload{};
  TransferId transfer{};
  std::int32_t origin{};
  Rank src{};
  Rank dst{};
  std::int64_t bytes{};
  TransferStatus status{};
  std::optional<TransferId> released_by;
  std::optional<double> due_seconds;
  std::optional<double> late_us;
  std::optional<double> completion_us;
  std::int64_t moved_bytes{};
  std::optional<double> base_rtt_us;
  std::optional<double> ideal_us;

  static constexpr const char* table = "transfers";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = TransferRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("transfer", &R::transfer, "", "its position in the job"),
        column("origin", &R::origin, "", "its line in the file, or its step in a generated job"),
        column("src", &R::src, "", "the sender's rank"),
        column("dst", &R::dst, "", "the receiver's rank"),
        column("bytes", &R::bytes, "B", "its size"),
        column("status", &R::status, "",
               "an unfinished one became due, and one that is not started never did"),
        column("released_by", &R::released_by, "",
               "the transfer whose end was the last that it waited for; null if there is none"),
        column("due_seconds", &R::due_seconds, "s",
               "when it became due, since the window opened; null if not started"),
        column("late_us", &R::late_us, "us",
               "from then until its first chunk was posted; null if none was"),
        column("completion_us", &R::completion_us, "us",
               "from when it was due until the sender knew that all had arrived; a lower bound if "
               "unfinished"),
        column("moved_bytes", &R::moved_bytes, "B", "the part that is known to have arrived"),
        column("base_rtt_us", &R::base_rtt_us, "us",
               "the least round trip of its flow before the traffic began"),
        column("ideal_us", &R::ideal_us, "us",
               "its time on an empty network; null if the links' rate is unknown"),
    };
  }
};

inline TransferRecord unstarted_row(const Transfer& transfer) {
  return {.transfer = transfer.id,
          .origin = transfer.origin,
          .src = transfer.src,
          .dst = transfer.dst,
          .bytes = transfer.bytes,
          .status = TransferStatus::not_started};
}

/// A notice tells one rank of an event on another that its transfers wait for.
struct NoticeError {
  std::int32_t window{};
  std::int32_t workload{};
  Rank src{};
  Rank dst{};
  std::string cause;

  static constexpr const char* table = "notice_errors";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = NoticeError;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("src", &R::src, "", "the rank that had to pass on a trigger's signals"),
        column("dst", &R::dst, "", "the rank that needed them"),
        column("cause", &R::cause, "", "how their connection failed, and the path that was tried"),
    };
  }
};

/// A file that a job was made from.
struct JobFile {
  std::string path;
  std::string text;

  static constexpr const char* table = "job_files";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    return std::tuple{column("path", &JobFile::path, "", "as `traffic` or `flow_sizes` names it"),
                      column("text", &JobFile::text, "", "its text")};
  }
};

}  // namespace fabricmark
