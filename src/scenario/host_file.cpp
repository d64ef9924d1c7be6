#include "scenario/host_file.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/ip_address.hpp"
#include "base/ranges.hpp"
#include "scenario/host_list.hpp"
#include "text/lines.hpp"

namespace fabricmark {
namespace {

/// Open MPI's comments: from # or // to the end of the line, and from /* to */. Lines keep their
/// numbers.
std::string without_comments(const std::string& path, std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("/*")) {
      const auto end = text.find("*/", 2);
      if (end == std::string::npos) {
        throw InputError(fmt::format("{}:{}: a comment is not closed; end it with */", path,
                                     std::ranges::count(plain, '\n') + 1));
      }
      length = end + 2;
      plain.append(std::ranges::count(text.substr(0, length), '\n'), '\n') += ' ';
    } else if (text[0] == '#' || (text.starts_with("//") && !plain.ends_with(':'))) {
      length = std::min(text.find('\n'), text.size());
    } else {
      plain += text[0];
    }
    text.remove_prefix(length);
  }
  return plain;
}

/// Blanks, commas, semicolons and quotes all part words, except inside a range's brackets. The
/// value of an option keeps its commas, as in binding=user:0,1.
Strings words_of(std::string line) {
  std::ranges::replace_if(
      line, [](char c) { return std::string_view("\t\f\v;\"'").find(c) != std::string::npos; },
      ' ');
  Strings words;
  for (const auto& word : words_and_assignments(line)) {
    bool in_value = false;
    for (const auto& piece : split(word, ',')) {
      if (piece.empty()) continue;
      if (in_value && piece.find_first_not_of("0123456789-+:") == std::string::npos) continue;
      in_value = piece.find('=') != std::string::npos;
      words.push_back(piece);
    }
  }
  return words;
}

const Strings host_titles{"host", "hosts", "hostname", "hostnames", "host_name",
                          "node", "nodes", "nodename", "nodelist",  "name"};

bool is_heading(const Strings& words) {
  return std::ranges::all_of(words, [](std::string word) {
    if (word.ends_with(':')) word.pop_back();
    return std::ranges::count(host_titles, lower_case(word)) > 0;
  });
}

/// Whether a line may hold the titles of columns. Blanks part no columns here, since "Hosts of rack
/// 2" is no heading.
bool may_be_titles(std::string_view line) {
  return line.find_first_of(",;\t") != std::string::npos &&
         line.find_first_of("=:0123456789") == std::string::npos;
}

/// The hosts' column of a spreadsheet, if the text is one.
std::optional<std::vector<TableRow>> host_column_of(const std::string& path,
                                                    const std::string& text) {
  const auto lines = lines_of(path, text);
  if (lines.size() < 2 || !may_be_titles(lines[0].text)) return std::nullopt;
  const std::vector<TableColumn> columns{{host_titles, true}};
  return rows_below_heading({lines.data(), 1}, columns) ? rows_below_heading(lines, columns)
                                                        : std::nullopt;
}

/// The lines of a list, or the hosts' cells of a spreadsheet.
std::vector<FileLine> host_texts_of(const std::string& path, const std::string& text) {
  std::vector<FileLine> texts;
  if (const auto rows = host_column_of(path, text)) {
    for (const TableRow& row : *rows) texts.push_back({row.place, row.fields[0]});
    return texts;
  }
  for (const auto& line : split_lines(without_comments(path, text)))
    texts.push_back({fmt::format("{}:{}", path, texts.size() + 1), line});
  return texts;
}

/// A title, a column of racks or an address beside its name would each pass for dead hosts. A file
/// of one line is a list rather than a table, and may mix gpu01 with cpu01.
bool are_of_a_kind(const Strings& names, bool may_mix) {
  const auto stem = [](std::string name) {
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return lower_case(name);
  };
  const auto first = stem(names[0]);
  return std::ranges::all_of(names, [&](const std::string& name) {
    const auto own = stem(name);
    return own.size() < name.size() &&
           (may_mix ? (own == "...") == (first == "...") : own == first);
  });
}

/// All ranks run as one user, and write that user's files.
void require_own_user(const std::string& user) {
  const passwd* own = getpwuid(geteuid());
  if (own != nullptr && user == own->pw_name) return;
  throw InputError(
      fmt::format("names the user \"{0}\", and a host file cannot change the login; leave the user "
                  "out, and put \"User {0}\" under these hosts in ~/.ssh/config",
                  user));
}

/// Whether NAME=VALUE leaves its host any slot. The NICs decide how many ranks it gets, and where.
bool leaves_a_slot(const std::string& word) {
  static const std::set<std::string> counts{"slots", "cpu", "count"};
  static const std::set<std::string> ignored{
      "slots_max", "max_slots", "cpu_max", "max_cpu", "count_max",         "max_count",
      "slot",      "boards",    "sockets", "cores",   "sockets_per_board", "cores_per_socket",
      "cpu_set",   "binding",   "ifhn"};
  const auto equals = word.find('=');
  const auto name = canonical_key(word.substr(0, equals));
  const auto value = word.substr(equals + 1);
  if (counts.contains(name)) return whole_number(value) != 0;
  if (name == "user" || name == "username" || name == "user_name") {
    require_own_user(value);
  } else if (name == "port") {
    throw InputError(
        fmt::format("names a port, and a host file cannot change the login; leave it out, and put "
                    "\"Port {}\" under these hosts in ~/.ssh/config",
                    value));
  } else if (!ignored.contains(name)) {
    throw InputError(fmt::format(
        "\"{}\" is no option of Open MPI's or MPICH's host files; remove it, or put # before it",
        word));
  }
  return true;
}

/// One word that names hosts.
struct HostEntry {
  std::string names;
  /// A leading ^ excludes the hosts, wherever else the file names them.
  bool excluded{};
  bool has_slots = true;
};

HostEntry read_host_entry(std::string word) {
  if (word.starts_with('+')) {
    throw InputError(fmt::format(
        "\"{}\" is a place in an allocation, which only mpirun knows; write the host's name",
        word));
  }
  if (word.find("://") != std::string::npos)
    throw InputError(fmt::format("\"{}\" is a URL; write only the host's name", word));
  HostEntry entry;
  entry.excluded = word.starts_with('^');
  if (entry.excluded) word.erase(0, 1);
  if (const auto at = word.find('@'); at != std::string::npos) {
    if (!entry.excluded) require_own_user(word.substr(0, at));
    word.erase(0, at + 1);
  }
  if (const auto colon = word.find(':'); colon != std::string::npos && !parse_address(word)) {
    if (const auto slots = whole_number(word.substr(colon + 1))) {
      entry.has_slots = *slots > 0;
      word.erase(colon);
    }
  }
  entry.names = std::move(word);
  return entry;
}

std::vector<HostEntry> entries_of(Strings words) {
  // A rank file has "rank 0=gpu01 slot=0".
  if (words.size() > 1 && words[0] == "rank" && words[1].find('=') != std::string::npos) {
    words[1].erase(0, words[1].find('=') + 1);
    words.erase(words.begin());
  }
  std::vector<HostEntry> entries;
  for (const auto& word : words) {
    if (word.find('=') == std::string::npos) {
      entries.push_back(read_host_entry(word));
    } else if (entries.empty()) {
      throw InputError(fmt::format("\"{}\" follows no host; begin the line with a name", word));
    } else if (!leaves_a_slot(word)) {
      entries.back().has_slots = false;
    }
  }
  return entries;
}

struct HostLine {
  std::string place;
  Strings words;
  bool may_be_titles{};
  std::vector<HostEntry> entries{};
  bool is_alone{};
};

/// The lines that name hosts. No range is expanded before all are counted.
std::vector<HostLine> host_lines_of(const std::string& path, const std::string& text) {
  std::vector<HostLine> lines;
  NameBudget budget;
  bool has_heading = false;
  for (const FileLine& next : host_texts_of(path, text)) {
    HostLine line{next.place, words_of(next.text), may_be_titles(trim(next.text))};
    if (line.words.empty()) continue;
    if (lines.empty() && is_heading(line.words)) {
      has_heading = true;
      continue;
    }
    at_place(line.place, [&] {
      line.entries = entries_of(line.words);
      for (const HostEntry& entry : line.entries) budget.spend(count_names(entry.names));
    });
    lines.push_back(std::move(line));
  }
  if (!has_heading && lines.size() > 1 && lines[0].may_be_titles && !lines[1].may_be_titles) {
    throw InputError(lines[0].place +
                     ": looks like a heading, but names no column of hosts; call that column "
                     "\"host\", or put one name on each line and nothing else");
  }
  if (lines.size() == 1) lines[0].is_alone = !has_heading;
  return lines;
}

void add_host_line(const HostLine& line, Strings& hosts, Strings& excluded) {
  Strings on_line;
  for (const HostEntry& entry : line.entries) {
    for (const auto& name : expand_names(entry.names)) {
      check_host_name(name);
      on_line.push_back(name);
      if (entry.excluded || entry.has_slots) (entry.excluded ? excluded : hosts).push_back(name);
    }
  }
  if (line.entries.size() > 1 && !are_of_a_kind(on_line, line.is_alone)) {
    throw InputError(fmt::format(
        "\"{}\" may be more than host names; put one name on each line, or # before a remark",
        join(line.words, " ")));
  }
}

}  // namespace

Strings parse_host_file(const std::string& path, const std::string& text) {
  const auto lines = host_lines_of(path, text);
  Strings named;
  Strings excluded;
  for (const HostLine& line : lines)
    at_place(line.place, [&] { add_host_line(line, named, excluded); });
  Strings hosts;
  std::set<std::string> seen;
  // Schedulers write a host once for each of its slots.
  for (auto& host : HostSet(excluded).missing_of(named)) {
    if (seen.insert(lower_case(host)).second) hosts.push_back(std::move(host));
  }
  if (hosts.empty()) throw InputError(path + ": names no host; write one on each line");
  return hosts;
}

}  // namespace fabricmark
