// The one list of the result file's tables. The file, its reference page, replay and `show --csv`
// all follow it, and a record that it lacks can be neither written nor read.
#pragma once

#include "model/job_summaries.hpp"
#include "model/join_record.hpp"
#include "model/link_health.hpp"
#include "model/link_rate_record.hpp"
#include "model/processing.hpp"
#include "model/reroutes.hpp"
#include "model/run_record.hpp"
#include "model/sign_off_records.hpp"
#include "model/summaries.hpp"
#include "model/trunk_records.hpp"

namespace fabricmark {

template <Tabular... Records>
struct TableList {
  template <class Record>
  static constexpr bool contains = (std::is_same_v<Record, Records> || ...);

  /// Calls `visit(std::type_identity<Record>())` for each table in turn.
  static void for_each(auto&& visit) { (visit(std::type_identity<Records>()), ...); }
};

/// A window's rows are replayed in this order, so `flows` precedes what adds to a flow. Of two
/// tables whose paths end alike, the first gets the short name in `show --csv`.
using Tables = TableList<
    RunInfo, Endpoint, Note, LaunchRecord, CaseRecord, SweptRecord, WorkloadRecord, WindowRecord,
    TotalRecord, FlowRecord, FlowError, PathRecord, JobFile, TransferRecord, NoticeError,
    JobStepRecord, ChainLink, JobRecord, JoinRecord, TraceRecord, LaneTrace, TrunkLoad,
    UplinkBalance, TrunkWindow, SwitchRecord, NicPortRecord, CableRecord, ForwardingRecord,
    PlannedSwitch, PlannedNic, PlannedCable, EarlierRun, RetestHost, EarlierRate, RerouteRecord,
    PortRecord, ModuleRecord, Sample, OperationRecord, LatencyRecord, HistogramRecord,
    LatencySample, WaitRecord, CollectiveRecord, CopyRecord, GpuUsage, WorkerRecord,
    ProcessingRecord, TrialRecord, TimingRecord, EffectiveRecord, EventRecord, CeilingRecord,
    CounterName, CounterRecord, CounterSample, PortTraffic, PlacementRecord, HostLoad,
    EnvironmentRecord, CaseVerdict, Finding, AlternativeRecord, ObservationRecord, ClearanceRecord,
    LinkVerdict, LinkRateRecord, PortCoverage, CheckRecord, CriterionRecord, RetestRecord,
    ImpactRecord, WindowVerdict, OutageRecord, HostVerdict, RunVerdict, PartRecord, ObjectionRecord,
    PassRecord, WorkloadFigures, EndpointSummary, HostSummary, FlowSummary, RepeatSummary,
    BucketSummary, StreamSummary, JobFigures, SizeClassSummary, ChainEndSummary>;

}  // namespace fabricmark
