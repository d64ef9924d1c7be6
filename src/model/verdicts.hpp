#pragma once

// What was concluded. Each record is a table of the result file, under `verdicts/`.

#include <string>

#include "model/findings.hpp"
#include "model/window_records.hpp"

namespace fabricmark {

struct CaseVerdict {
  std::int32_t case_id{};
  Verdict verdict = Verdict::incomplete;
  std::string reason;
  bool unsupported{};

  static constexpr const char* table = "verdicts/cases";
  static constexpr auto columns() {
    using R = CaseVerdict;
    return std::tuple{
        case_column<R>(),
        column("verdict", &R::verdict, "", "a case without a row is incomplete"),
        column("reason", &R::reason, "", "why it did not pass"),
        column("unsupported", &R::unsupported, "",
               "it is legal and not optional, and was skipped since these hosts cannot run it")
            .since(4),
    };
  }
};

/// One preflight check on one endpoint or host.
struct CheckRecord {
  std::string host;
  std::string device;
  std::string check;
  Verdict outcome{};
  std::string found;
  std::string fix;

  static constexpr const char* table = "verdicts/checks";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = CheckRecord;
    return std::tuple{
        column("host", &R::host, "", "where it was checked"),
        column("device", &R::device, "", "the NIC; empty for a check of the host"),
        column("check", &R::check, "", "its name"),
        column("outcome", &R::outcome, "", "pass, warn, fail or skipped"),
        column("found", &R::found, "", "what was found, or why it was skipped"),
        column("fix", &R::fix, "", "what to do, unless it passed"),
    };
  }
};

/// One floor or limit that a workload was held to.
struct CriterionRecord {
  std::int32_t case_id{};
  std::int32_t workload{};
  std::string name;
  std::string rule;
  std::optional<double> limit;
  std::optional<double> worst;
  std::string unit;
  Verdict outcome{};
  std::int64_t judged{};
  std::int64_t missed{};
  std::string detail;
  std::string ranks;

  bool is_missed() const { return outcome == Verdict::fail || outcome == Verdict::warn; }

  static constexpr const char* table = "verdicts/criteria";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = CriterionRecord;
    return std::tuple{
        case_column<R>(),
        workload_column<R>(),
        column("name", &R::name, "", "its key in `expect`, or the default rule's name"),
        column("rule", &R::rule, "", "the rule in words"),
        column("limit", &R::limit, "", "the floor or limit, in `unit`"),
        column("worst", &R::worst, "", "the worst figure; null if there was none"),
        column("unit", &R::unit, "", "of the two figures"),
        column("outcome", &R::outcome, "",
               "a missing figure fails; a default rule that does not apply is skipped"),
        column("judged", &R::judged, "", "flows or endpoints that were held to it"),
        column("missed", &R::missed, "", "those that missed it"),
        column("detail", &R::detail, "", "where the worst figure was, or why there was none"),
        column("ranks", &R::ranks, "",
               "the endpoints of the misses that no retest or culprit explains, as ranges"),
    };
  }
};

/// The traffic of a retest: the `same` as its case's, `tiny` messages that any MTU passes, the
/// case's `paced` so far down that no queue fills, or a `fan` between one NIC and all of its rail.
/// Only format 3 has `alibi`.
enum class RetestTraffic : std::int8_t { same, tiny, paced, alibi, fan };
constexpr auto names_of(RetestTraffic) {
  return std::to_array<std::string_view>({"same", "tiny", "paced", "alibi", "fan"});
}
constexpr bool is_stored_by_name(RetestTraffic) { return true; }

/// One flow that was run after its case, to test a part.
struct RetestRecord {
  std::int32_t case_id{};
  std::int32_t window{};
  Rank transmitter{};
  Rank receiver{};
  std::string suspect;
  RetestTraffic probe{};
  FindingKind symptom{};
  std::optional<double> gbps;
  std::optional<double> p50_us;
  std::int32_t src_port{};
  std::int32_t dst_port{};

  static constexpr const char* table = "verdicts/retests";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = RetestRecord;
    return std::tuple{
        case_column<R>(),
        window_column<R>(),
        column("transmitter", &R::transmitter, "", "rank that the data left"),
        column("receiver", &R::receiver, "", "rank that it was meant for"),
        column("suspect", &R::suspect, "", "the part that it was to test"),
        column("probe", &R::probe, "",
               "`same` traffic as the case, `tiny` messages, `paced` so that no queue fills, or a "
               "`fan` of flows that share one NIC, whose rates are not judged singly; in "
               "format 3 also `alibi`, a flow of the suspect that had worked"),
        column("symptom", &R::symptom, "", "what was wrong with it; `none` if nothing"),
        column("gbps", &R::gbps, "Gb/s", "its goodput"),
        column("p50_us", &R::p50_us, "us", "its median latency, if it was timed"),
        column("src_port", &R::src_port, "", "the path key of its data, as in `paths`").since(4),
        column("dst_port", &R::dst_port, "", "likewise").since(4),
    };
  }
};

/// What a rate can be held to. `earlier` is the rate of healthy NICs in the run that is retested.
enum class Reference : std::int8_t { none, peers, ceiling, limit, earlier };
constexpr auto names_of(Reference) {
  return std::to_array<std::string_view>({"none", "peers", "ceiling", "limit", "earlier"});
}

/// The endpoints whose rate in one direction met a reference in a case, or fell short of one.
struct ClearanceRecord {
  std::int32_t case_id{};
  Direction direction{};
  Reference reference{};
  std::string ranks;
  std::optional<std::int32_t> percent{};

  static constexpr const char* table = "verdicts/clearances";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = ClearanceRecord;
    return std::tuple{
        case_column<R>(),
        column("direction", &R::direction, "", "whether the data left them or reached them"),
        column(
            "reference", &R::reference, "",
            "what they met: a stated limit, their ceiling, the rate of the run that is retested, "
            "or that of two other hosts; `none` if they were too slow to be cleared"),
        column("ranks", &R::ranks, "", "the endpoints, as ranges"),
        column("percent", &R::percent, "%",
               "for `none`, their best share of a healthy NIC's rate, unless the run's own "
               "congestion may have set it"),
    };
  }
};

/// How much slower a victim is beside congestors than alone.
struct ImpactRecord {
  std::int32_t case_id{};
  std::int32_t workload{};
  std::string figure;
  std::string unit;
  std::optional<double> alone;
  std::optional<double> loaded;
  std::optional<double> impact;
  bool is_lower_bound{};

  static constexpr const char* table = "verdicts/impacts";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = ImpactRecord;
    return std::tuple{
        case_column<R>(),
        workload_column<R>(),
        column("figure", &R::figure, "", "mean or p99, or a job's completion"),
        column("unit", &R::unit, "", "us for a time, Gb/s for a bandwidth"),
        column("alone", &R::alone, "", "in the baseline case"),
        column("loaded", &R::loaded, "", "beside the congestors"),
        column("impact", &R::impact, "", "the slowdown; 1 is none"),
        column("is_lower_bound", &R::is_lower_bound, "",
               "the victim did not finish, or outlasted its congestors, so the impact is at least "
               "that")
            .since(4),
    };
  }
};

/// One window of a soak, judged as if it were a case by itself.
struct WindowVerdict {
  std::int32_t case_id{};
  std::int32_t window{};
  Verdict verdict{};
  std::string reason;

  static constexpr const char* table = "verdicts/windows";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = WindowVerdict;
    return std::tuple{
        case_column<R>(),
        window_column<R>(),
        column("verdict", &R::verdict, "", "of this window of a soak, by itself"),
        column("reason", &R::reason, "", "why it did not pass"),
    };
  }
};

/// Windows of a soak, one after another, in which one part failed or was absent.
struct OutageRecord {
  std::int32_t case_id{};
  PartKind part{};
  std::string host;
  std::string device;
  std::int32_t first_window{};
  std::int32_t last_window{};
  std::int64_t began_unix_ns{};
  std::int64_t ended_unix_ns{};
  bool recovered{};
  std::string cause;

  static constexpr const char* table = "verdicts/outages";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = OutageRecord;
    return std::tuple{
        case_column<R>(),
        column("part", &R::part, "", "what kind of part; cluster if none could be named"),
        column("host", &R::host, "", "the part's host"),
        column("device", &R::device, "", "the part's NIC"),
        column("first_window", &R::first_window, "", "the first window that it failed or missed"),
        column("last_window", &R::last_window, "", "the last"),
        column("began_unix_ns", &R::began_unix_ns, "ns", "when the first opened"),
        column("ended_unix_ns", &R::ended_unix_ns, "ns", "when the last closed"),
        column("recovered", &R::recovered, "", "false if it lasted until the soak ended"),
        column("cause", &R::cause, "", "what showed it in the first window"),
    };
  }
};

enum class HostStanding : std::int8_t { good, bad, untested };
constexpr auto names_of(HostStanding) {
  return std::to_array<std::string_view>({"good", "bad", "untested"});
}

/// One direction of a cable between switches, as one case left it.
struct LinkVerdict {
  std::optional<std::int32_t> case_id;
  std::string switch_name;
  std::string port;
  std::string peer_switch;
  std::string peer_port;
  bool crossed{};
  HostStanding standing = HostStanding::untested;
  std::optional<std::int64_t> bytes{};

  static constexpr const char* table = "verdicts/links";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = LinkVerdict;
    return std::tuple{
        column("case", &R::case_id, "",
               "row of `cases`; null for the whole run, where such a row holds over the cases'"),
        column("switch", &R::switch_name, "", "the sending end, by its name or else an address"),
        column("port", &R::port, "", "its port, where known"),
        column("peer_switch", &R::peer_switch, "", "the receiving end"),
        column("peer_port", &R::peer_port, "", "its port, or the address that it answers from"),
        column("crossed", &R::crossed, "", "a flow is known to have been sent across it"),
        column("standing", &R::standing, "",
               "good if one crossed it at the usual rate, bad if a finding accuses it"),
        column("bytes", &R::bytes, "B",
               "what the case's flows of known route sent across it, or what its port counted"),
    };
  }
};

struct HostVerdict {
  std::string host;
  HostStanding standing{};
  std::string reason;
  std::string next_step;

  static constexpr const char* table = "verdicts/hosts";
  static constexpr int since = 3;
  static constexpr auto columns() {
    using R = HostVerdict;
    return std::tuple{
        column("host", &R::host, "", "a host that was expected; its last row holds"),
        column("standing", &R::standing, "", "untested also covers a host that nothing cleared"),
        column("reason", &R::reason, "", "why it is not good"),
        column("next_step", &R::next_step, "", "what to do about it").since(4),
    };
  }
};

struct RunVerdict {
  Verdict verdict = Verdict::incomplete;
  std::string reason;
  std::string basis;
  bool stopped{};

  static constexpr const char* table = "verdicts/run";
  static constexpr auto columns() {
    using R = RunVerdict;
    return std::tuple{
        column("verdict", &R::verdict, "", "the last row holds; with none the run is incomplete"),
        column("reason", &R::reason, "", "why it did not pass"),
        column("basis", &R::basis, "", "the transports that were judged, and against what")
            .since(4),
        column("stopped", &R::stopped, "", "a signal stopped it in order").since(4),
    };
  }
};

}  // namespace fabricmark
