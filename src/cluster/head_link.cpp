#include "cluster/head_link.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text.hpp"

namespace fabricmark {
namespace {

// mpirun passes on every variable with this prefix. So it needs no argument, and the command that
// `plan` prints also works by itself.
constexpr const char* variable = "OMPI_FABRICMARK_HEAD";
constexpr const char* colour_variable = "OMPI_FABRICMARK_COLOUR";
constexpr const char* relaunch_variable = "OMPI_FABRICMARK_RELAUNCH";
constexpr const char* losses_variable = "OMPI_FABRICMARK_LOSSES";
constexpr std::string_view mark = "@fabricmark-news ";

}  // namespace

void ask_for_events() { setenv(variable, isatty(STDERR_FILENO) != 0 ? "terminal" : "log", 1); }
bool has_head() { return !environment(variable).empty(); }
bool head_has_terminal() { return environment(variable) == "terminal"; }
void announce_colour(bool wanted) { setenv(colour_variable, wanted ? "1" : "0", 1); }
bool head_takes_colour() { return environment(colour_variable) == "1"; }
void announce_relaunch() { setenv(relaunch_variable, "1", 1); }
bool is_relaunch() { return !environment(relaunch_variable).empty(); }

std::string encode_loss(const HostLoss& loss) {
  return fmt::format("{}/{}/{}", loss.host, loss.peer, static_cast<int>(loss.sign));
}

std::optional<HostLoss> decode_loss(std::string_view word) {
  const Strings fields = split(word, '/');
  const auto sign = fields.size() == 3 ? whole_number(fields[2]) : std::nullopt;
  if (!sign) return std::nullopt;
  using enum HostLoss::Sign;
  const HostLoss loss{static_cast<HostLoss::Sign>(*sign), fields[0], fields[1]};
  switch (loss.sign) {
    case silent:
    case unheard:
    case dropped:
    case refused:
    case dead: return loss;
  }
  return std::nullopt;
}

void announce_losses(const std::vector<HostLoss>& losses) {
  Strings words;
  for (const HostLoss& loss : losses) words.push_back(encode_loss(loss));
  setenv(losses_variable, join(words, ",").c_str(), 1);
}

std::vector<HostLoss> announced_losses() {
  std::vector<HostLoss> losses;
  for (const auto& word : split(environment(losses_variable), ',')) {
    if (const auto loss = decode_loss(word)) losses.push_back(*loss);
  }
  return losses;
}

void tell_head(HeadEvent event, const std::string& detail) {
  if (!has_head()) return;
  // A pulse may come in the middle of a line.
  if (event != HeadEvent::alive) std::fflush(nullptr);
  fmt::print(stderr, "{}{}{}\n", mark, static_cast<int>(event), detail);
}

void promise_event(Nanos within) { tell_head(HeadEvent::alive, std::to_string(within)); }

std::optional<HeadMessage> read_head_message(std::string_view line) {
  // A launcher may put a label in front.
  const auto at = line.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const auto rest = line.substr(at + mark.size());
  const auto code = whole_number(rest.substr(0, 1));
  if (!code) return std::nullopt;
  return HeadMessage{static_cast<HeadEvent>(*code), std::string(rest.substr(1))};
}

}  // namespace fabricmark
