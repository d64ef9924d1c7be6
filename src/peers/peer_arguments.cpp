#include "peers/peer_arguments.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>

#include "base/units.hpp"

namespace fabricmark {
namespace {

/// What getopt_long returns for a word that is no flag, and for the first long spelling.
constexpr int plain_word = 1;
constexpr int first_long = 256;

/// A peer's flags in getopt_long's terms.
class FlagTable {
 public:
  struct Spelling {
    std::string text;
    const PeerFlag* flag;
  };

  explicit FlagTable(const Peer& peer) {
    for (const PeerFlag& flag : peer.flags) {
      for (const auto& text : split(flag.spellings, ',')) {
        const bool is_long = text.starts_with("--");
        const int code = is_long ? first_long + static_cast<int>(longs_.size()) : text[1];
        const Spelling& kept = spellings_[code] = {text, &flag};
        if (is_long) {
          longs_.push_back({kept.text.c_str() + 2,
                            flag.value.empty() ? no_argument : required_argument, nullptr, code});
        } else {
          letters_ += text.substr(1) + (flag.value.empty() ? "" : ":");
        }
      }
    }
    longs_.emplace_back();
  }

  int next(std::vector<char*>& argv) const {
    return getopt_long(static_cast<int>(argv.size()) - 1, argv.data(), letters_.c_str(),
                       longs_.data(), nullptr);
  }

  /// Null for a code that is no flag's.
  const Spelling* find(int code) const {
    const auto found = spellings_.find(code);
    return found != spellings_.end() ? &found->second : nullptr;
  }

 private:
  std::map<int, Spelling> spellings_;
  /// Words stay in order, and a missing value is told from an unknown flag.
  std::string letters_ = "-:";
  std::vector<option> longs_;
};

InputError unsupported(const Peer& peer, const std::string& flag) {
  for (const UnsupportedFlag& refused : peer.unsupported) {
    if (std::ranges::count(split(refused.spellings, ','), flag) > 0)
      return InputError(fmt::format("{} is not supported; {}", flag, refused.remedy));
  }
  Strings known;
  for (const PeerFlag& each : peer.flags) known.push_back(split(each.spellings, ',').back());
  const auto match = flag.size() > 2 ? nearest(flag, known) : std::nullopt;
  return InputError(fmt::format(
      "{} is not supported; {}", flag,
      match ? "did you mean " + *match + "?"
            : fmt::format("`fabricmark {} --help` lists what is, and flags of ours go after --",
                          peer.command)));
}

}  // namespace

void GivenFlag::refuse(const std::string& message) const {
  throw InputError(flag + ": " + message);
}

std::int64_t GivenFlag::number(std::int64_t least, std::int64_t most) const {
  const auto value = at_place(flag, [&] { return parse_count(text); });
  if (value < least || value > most)
    refuse(fmt::format("{} is out of range; choose from {} to {}", text, least, most));
  return value;
}

PeerArguments::PeerArguments(const Peer& peer, const Strings& arguments) {
  const auto divider = std::find(arguments.begin(), arguments.end(), "--");
  if (divider != arguments.end()) native_.assign(divider + 1, arguments.end());
  Strings own{peer.command};
  own.insert(own.end(), arguments.begin(), divider);
  std::vector<char*> argv;
  for (auto& word : own) argv.push_back(word.data());
  argv.push_back(nullptr);

  const FlagTable table(peer);
  optind = 0;
  for (int code = 0; (code = table.next(argv)) != -1;) {
    if (code == plain_word) {
      words_.emplace_back(optarg);
      continue;
    }
    const bool failed = code == '?' || code == ':';
    const auto* spelling = table.find(failed ? optopt : code);
    if (spelling == nullptr) {
      const std::string& word = own[optind - 1];
      throw unsupported(
          peer, optopt != 0 ? fmt::format("-{:c}", optopt) : word.substr(0, word.find('=')));
    }
    const PeerFlag& flag = *spelling->flag;
    const GivenFlag given{spelling->text, !failed && !flag.value.empty() ? optarg : "true"};
    if (code == '?') given.refuse("takes no value; give it alone");
    // As in `-d $UNSET -n node2`.
    if (code == ':' || given.text.empty() || given.text.starts_with('-'))
      given.refuse("has no value; give it " + flag.value);
    const auto [earlier, is_new] = given_.emplace(split(flag.spellings, ',')[0], given);
    if (!is_new && earlier->second.text != given.text)
      given.refuse(
          fmt::format("is given as {} and as {}; keep one", earlier->second.text, given.text));
  }
  if (words_.size() > peer.words.size()) {
    throw InputError(fmt::format("unexpected argument \"{}\"; see `fabricmark {} --help`",
                                 words_[peer.words.size()], peer.command));
  }
}

std::optional<GivenFlag> PeerArguments::find(const std::string& flag) const {
  return has(flag) ? std::optional(given_.at(flag)) : std::nullopt;
}

GivenFlag PeerArguments::value_or(const std::string& flag, const std::string& fallback) const {
  return find(flag).value_or(GivenFlag{flag, fallback});
}

void PeerArguments::refuse_together(const std::string& flag, const std::string& other) const {
  if (has(flag) && has(other))
    given_.at(flag).refuse(
        fmt::format("does not go with {}; keep one of them", given_.at(other).flag));
}

}  // namespace fabricmark
