// The connection matrices of the simulator htsim.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/ranges.hpp"
#include "job/traffic_file.hpp"

namespace fabricmark {
namespace {

class HtsimReader {
 public:
  HtsimReader(const TrafficText& file, StartUnit unit) : file_(file), unit_(unit) {
    job_.path = file.path;
  }

  Job read() && {
    file_.for_each_line([this](int number, std::string_view line) {
      line_ = number;
      split_into(words_, line);
      read_line();
      return true;
    });
    check_count("Connections", std::ssize(job_.transfers));
    check_count("Triggers", declared_triggers_);
    check_nodes();
    resolve_triggers();
    if (has_starts_ && unit_ == StartUnit::automatic)
      note_start_unit(job_, StartUnit::ps, "as htsim reads it");
    for (const auto& key : ignored_)
      job_.notes.push_back(fmt::format("{}: \"{}\" has no effect here", file_.path, key));
    return std::move(job_);
  }

 private:
  enum class Type : std::int8_t { undeclared, oneshot, multishot, barrier };
  struct Trigger {
    std::int64_t name{};
    int first_line{};
    Type type{};
    /// A multishot counts its waiters here.
    std::int32_t count{};
  };
  struct Stated {
    std::int64_t count{};
    int line{};
  };

  void read_line() {
    if (words_[0].find("->") != std::string_view::npos) return read_connection();
    if (words_[0] == "trigger") return read_trigger();
    if (words_[0] == "failure")
      throw InputError("only a simulator can fail a link; remove the line, and fail it by hand");
    for (const char* name : {"Nodes", "Connections", "Triggers", "Failures"}) {
      if (lower_case(words_[0]) != lower_case(name)) continue;
      std::size_t at = 0;
      if (stated_.emplace(name, Stated{read_count(value_after(at)), line_}).second) return;
      throw InputError(fmt::format("{} is stated twice; give one matrix in each file", name));
    }
    throw InputError(
        "this is not a line of an htsim matrix; write it like \"0->15 start 0 size 2000000\"");
  }

  std::string_view value_after(std::size_t& at) const {
    if (at + 1 < words_.size()) return words_[++at];
    throw InputError(fmt::format("\"{}\" has no value; add one", words_[at]));
  }

  InputError unknown_word(std::size_t at, const Strings& known) const {
    return InputError(fmt::format("unknown word \"{:.40}\"; {}", words_[at],
                                  suggest(words_[at].substr(0, 40), known)));
  }

  TriggerId trigger_named(std::string_view text) {
    const auto name = read_count(text);
    const auto [entry, is_new] = numbers_.emplace(name, job_.triggers);
    if (is_new) triggers_.push_back({name, line_});
    job_.triggers = static_cast<TriggerId>(triggers_.size());
    return entry->second;
  }

  /// To htsim, trigger 0 is none.
  TriggerId optional_trigger(std::string_view text) {
    return text == "0" ? no_trigger : trigger_named(text);
  }

  void read_connection() {
    const auto arrow = words_[0].find("->");
    Transfer transfer{.src = read_node(words_[0].substr(0, arrow)),
                      .dst = read_node(words_[0].substr(arrow + 2)),
                      .origin = line_};
    bool has_start = false;
    for (std::size_t at = 1; at < words_.size(); ++at) {
      const std::string_view key = words_[at];
      if (std::ranges::count(words_, key) > 1)
        throw InputError(fmt::format("\"{:.40}\" is given twice; keep one of them", key));
      if (key == "start") {
        const auto text = value_after(at);
        transfer.start = read_start(text, unit_ == StartUnit::automatic ? StartUnit::ps : unit_);
        has_starts_ = has_starts_ || number_in(text) > 0;
        has_start = true;
      } else if (key == "size") {
        transfer.bytes = read_size(value_after(at));
      } else if (key == "id") {
        read_count(value_after(at));
      } else if (key == "trigger") {
        transfer.waits_for = optional_trigger(value_after(at));
      } else if (key == "send_done_trigger") {
        transfer.on_sent = optional_trigger(value_after(at));
      } else if (key == "recv_done_trigger") {
        transfer.on_received = optional_trigger(value_after(at));
      } else if (key == "prio" || key == "msg") {
        ignored_.emplace(key);
        if (at + 1 < words_.size() && number_in(words_[at + 1])) ++at;
      } else {
        throw unknown_word(at, {"id", "start", "size", "trigger", "send_done_trigger",
                                "recv_done_trigger", "prio", "msg"});
      }
    }
    if (has_start == (transfer.waits_for != no_trigger))
      throw InputError(has_start
                           ? "the transfer has both a start and a trigger; keep one of them"
                           : "the transfer has neither a start nor a trigger; add \"start 0\"");
    add_read_transfer(job_, transfer);
  }

  void read_trigger() {
    std::optional<TriggerId> id;
    Type type = Type::undeclared;
    std::int64_t count = 0;
    for (std::size_t at = 1; at < words_.size(); ++at) {
      const std::string_view key = words_[at];
      if (key == "id") {
        id = trigger_named(value_after(at));
      } else if (key == "count") {
        count = read_count(value_after(at));
      } else if (key == "oneshot" || key == "multishot" || key == "barrier") {
        type = key == "oneshot"   ? Type::oneshot
               : key == "barrier" ? Type::barrier
                                  : Type::multishot;
      } else {
        throw unknown_word(at, {"id", "count", "oneshot", "multishot", "barrier"});
      }
    }
    if (!id || type == Type::undeclared || (type == Type::barrier && count == 0))
      throw InputError(
          "the trigger is incomplete; write it like \"trigger id 1 oneshot\" or \"trigger id 1 "
          "barrier count 4\"");
    Trigger& its = triggers_[*id];
    if (its.type != Type::undeclared)
      throw InputError(fmt::format("trigger {} is declared twice; keep one line", its.name));
    its.type = type;
    its.count = type == Type::barrier ? static_cast<std::int32_t>(count) : 0;
    ++declared_triggers_;
  }

  void check_count(const char* name, std::int64_t found) const {
    const auto stated = stated_.find(name);
    if (stated == stated_.end() || stated->second.count == found) return;
    throw file_.error_at(
        stated->second.line,
        fmt::format("{} is {}, but the file has {}; correct the count, or get the whole file", name,
                    stated->second.count, found));
  }

  void check_nodes() {
    const auto stated = stated_.find("Nodes");
    if (stated == stated_.end()) return;
    job_.nodes = static_cast<Rank>(stated->second.count);
    job_.nodes_line = stated->second.line;
    for (const Transfer& each : job_.transfers) {
      if (std::max(each.src, each.dst) < job_.nodes) continue;
      throw file_.error_at(
          each.origin, fmt::format("there is no node {}, since Nodes is {} and they count from 0; "
                                   "correct one of the two",
                                   std::max(each.src, each.dst), job_.nodes));
    }
  }

  /// Each signal of a multishot releases the next of its waiters.
  void resolve_triggers() {
    for (const Trigger& each : triggers_) {
      if (each.type != Type::undeclared) continue;
      throw file_.error_at(
          each.first_line,
          fmt::format("trigger {0} is unknown; add a line such as \"trigger id {0} oneshot\"",
                      each.name));
    }
    for (Transfer& each : job_.transfers) {
      if (each.waits_for == no_trigger) continue;
      Trigger& its = triggers_[each.waits_for];
      if (its.type == Type::multishot) ++its.count;
      each.signals = its.type == Type::oneshot ? 1 : its.count;
    }
  }

  const TrafficText& file_;
  StartUnit unit_;
  Job job_;
  int line_ = 0;
  std::vector<std::string_view> words_;
  std::map<std::string, Stated> stated_;
  std::vector<Trigger> triggers_;
  /// This has each trigger's number under its name in the file.
  std::unordered_map<std::int64_t, TriggerId> numbers_;
  std::int64_t declared_triggers_ = 0;
  bool has_starts_ = false;
  std::set<std::string> ignored_;
};

}  // namespace

Job read_htsim(const TrafficText& file, StartUnit unit) { return HtsimReader(file, unit).read(); }

}  // namespace fabricmark
