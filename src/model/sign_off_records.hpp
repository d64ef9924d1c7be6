#pragma once

// What a run is evidence for, in the form in which a sign-off merges it with other runs. A run
// writes these tables when it ends. A test is a set of words, and a pass answers an objection if it
// has all of the objection's words.

#include "model/findings.hpp"

namespace fabricmark {

/// A part that objections and passes refer to by its row number.
struct PartRecord {
  PartKind kind{};
  std::string name{};
  std::string member{};
  std::string peer{};
  std::string peer_member{};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const PartRecord&) const = default;

  static constexpr const char* table = "verdicts/parts";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = PartRecord;
    return std::tuple{
        column("part", &R::kind, "", "what kind of part it is; other tables give its row number"),
        column("name", &R::name, "", "its host, or else its switch"),
        column("member", &R::member, "", "the NIC of that host, or the port of that switch"),
        column("peer", &R::peer, "", "the host or switch at the far end of a path or link"),
        column("peer_member", &R::peer_member, "", "its NIC or port")};
  }
};

/// What an objection makes of the parts that it holds.
enum class Weight : std::int8_t { advice, doubt, fault };
constexpr auto names_of(Weight) {
  return std::to_array<std::string_view>({"advice", "doubt", "fault"});
}

/// One test that parts must pass in a later run, because of a finding, a missed limit or a case
/// that did not pass. One finding can have several rows.
struct ObjectionRecord {
  Weight weight{};
  Verdict severity{};
  std::optional<std::int32_t> of_case{};
  std::optional<std::int32_t> finding{};
  std::string headline{};
  std::string next_step{};
  std::string test{};
  std::string test_text{};
  std::optional<double> least{};
  std::string needs{};
  std::string holds{};

  static constexpr const char* table = "verdicts/objections";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = ObjectionRecord;
    return std::tuple{
        column("weight", &R::weight, "",
               "a fault makes the parts that it holds faulty, and a doubt not cleared"),
        column("severity", &R::severity, "", "warn or fail"),
        column("of_case", &R::of_case, "", "row of `cases`; null if it concerns the whole run"),
        column("finding", &R::finding, "",
               "its place among the findings of that case or of the run; null if it is none"),
        column("headline", &R::headline, "", "what is wrong"),
        column("next_step", &R::next_step, "", "what to do"),
        column("test", &R::test, "", "the words that a row of `passes` must have to answer it"),
        column("test_text", &R::test_text, "", "that test, for people"),
        column("least", &R::least, "", "the `level` that such a pass must reach, if any"),
        column("needs", &R::needs, "", "the rows of `parts` that must pass, as ranges"),
        column("holds", &R::holds, "",
               "the parts that are not cleared until they have passed, or else until all have")};
  }
};

/// The parts that passed one kind of test at one level. A run that is incomplete has none.
struct PassRecord {
  std::string test;
  std::optional<double> level;
  std::string parts;

  static constexpr const char* table = "verdicts/passes";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = PassRecord;
    return std::tuple{
        column("test", &R::test, "", "words for its traffic, and for the faults that it can find"),
        column("level", &R::level, "",
               "the rate, count or time that they reached, to three digits; a latency or an upper "
               "limit is negative, so that higher is always better"),
        column("parts", &R::parts, "", "rows of `parts`, as ranges")};
  }
};

struct RunEvidence {
  std::vector<PartRecord> parts;
  std::vector<ObjectionRecord> objections;
  std::vector<PassRecord> passes;
};

}  // namespace fabricmark
