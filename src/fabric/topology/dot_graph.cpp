#include "fabric/topology/dot_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace fabricmark {
namespace {

struct DotToken {
  enum class Kind : std::int8_t { end, mark, word, quoted };
  Kind kind{};
  std::string text{};
  int line{};

  bool is(std::string_view mark_or_keyword) const {
    return kind != Kind::quoted && lower_case(text) == mark_or_keyword;
  }
  bool is_id() const { return kind == Kind::word || kind == Kind::quoted; }
};

class DotLexer {
 public:
  DotLexer(const std::string& path, std::string_view text) : path_(path), rest_(text) {}

  DotToken next() {
    skip_blanks_and_comments();
    if (rest_.empty()) return {DotToken::Kind::end, "", last_line_};
    const int line = last_line_ = line_;
    if (rest_[0] == '"') return {DotToken::Kind::quoted, take_quoted(), line};
    if (rest_[0] == '<') return {DotToken::Kind::quoted, take_html(), line};
    if (is_edge_at(0)) {
      take(2);
      return {DotToken::Kind::mark, "--", line};
    }
    std::size_t size = 0;
    while (size < rest_.size() && is_in_word(rest_[size]) && !is_edge_at(size)) ++size;
    return {size > 0 ? DotToken::Kind::word : DotToken::Kind::mark,
            std::string(take(std::max<std::size_t>(size, 1))), line};
  }

  std::string place(int line) const { return fmt::format("{}:{}", path_, line); }

 private:
  /// Graphviz wants quotes around leaf-1 and gpu1.lab, but people leave them out.
  static bool is_in_word(unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '.' || c == '-';
  }

  bool is_edge_at(std::size_t at) const {
    return rest_.substr(at).starts_with("--") || rest_.substr(at).starts_with("->");
  }

  std::string_view take(std::size_t size) {
    const auto taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[noreturn]] void refuse_open(const char* what) const {
    throw InputError(fmt::format("{}: this {} is never closed; close it, or is the file cut short?",
                                 place(line_), what));
  }

  void skip_blanks_and_comments() {
    while (true) {
      take(rest_.find_first_not_of(" \t\n"));
      if (rest_.starts_with("//") || rest_.starts_with('#')) {
        take(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        const auto end = rest_.find("*/", 2);
        if (end == std::string_view::npos) refuse_open("comment");
        take(end + 2);
      } else {
        return;
      }
    }
  }

  std::string take_quoted() {
    std::string text;
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      if (rest_[at] == '"') {
        take(at + 1);
        return text;
      }
      const auto pair = rest_.substr(at, 2);
      if (pair == "\\\"" || pair == "\\\\" || pair == "\\\n") ++at;
      if (pair != "\\\n") text += rest_[at];
    }
    refuse_open("quote");
  }

  std::string take_html() {
    int depth = 0;
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      depth += rest_[at] == '<' ? 1 : rest_[at] == '>' ? -1 : 0;
      if (depth == 0) return std::string(take(at + 1).substr(1, at - 1));
    }
    refuse_open("<");
  }

  const std::string& path_;
  std::string_view rest_;
  int line_ = 1;
  int last_line_ = 1;
};

class DotParser {
 public:
  DotParser(const std::string& path, const std::string& text, const StringMap& keys)
      : lexer_(path, text),
        keys_(keys),
        token_(lexer_.next()),
        most_edges_(text.size() + 100'000) {}

  DotGraph parse() {
    while (token_.kind != DotToken::Kind::end) {
      accept("strict");
      if (!accept("graph") && !accept("digraph")) refuse("graph {");
      if (token_.is_id()) take_id();
      read_body({}, 0);
    }
    return std::move(graph_);
  }

 private:
  using Ends = std::vector<DotEnd>;
  struct Defaults {
    StringMap of_nodes;
    StringMap of_edges;
  };

  std::string place() const { return lexer_.place(token_.line); }

  [[noreturn]] void refuse(const char* wanted) const {
    if (token_.kind == DotToken::Kind::end)
      throw InputError(place() + ": the graph ends before its last }; is the file cut short?");
    throw InputError(fmt::format(
        R"({}: has "{}" where {} belongs; write a cable as "leaf1":"swp1" -- "gpu01":"eth0")",
        place(), token_.text.substr(0, 80), wanted));
  }

  bool accept(std::string_view mark_or_keyword) {
    if (!token_.is(mark_or_keyword)) return false;
    token_ = lexer_.next();
    return true;
  }

  std::string take_id() {
    std::string id;
    do {
      if (!token_.is_id()) refuse("a name");
      id += std::exchange(token_, lexer_.next()).text;
    } while (accept("+"));
    return id;
  }

  /// A default or a subgraph repeats a text for many cables.
  std::string bounded(std::string text) const {
    constexpr std::size_t longest = 1024;
    if (text.size() <= longest) return text;
    throw InputError(fmt::format("{}: has a text of more than {} characters; is a quote missing?",
                                 place(), longest));
  }

  void read_attributes(StringMap& attributes) {
    while (accept("[")) {
      while (!accept("]")) {
        const auto key = keys_.find(lower_case(take_id()));
        if (!accept("=")) refuse("=");
        auto value = take_id();
        if (key != keys_.end()) attributes[key->second] = bounded(std::move(value));
        if (!accept(",")) accept(";");
      }
    }
  }

  /// Returns the nodes that it names.
  std::set<std::size_t> read_body(Defaults defaults, int depth) {
    constexpr int deepest = 32;
    if (depth > deepest)
      throw InputError(
          fmt::format("{}: subgraphs nest more than {} deep; use fewer", place(), deepest));
    if (!accept("{")) refuse("{");
    std::set<std::size_t> named;
    while (!accept("}")) {
      if (accept("node")) {
        read_attributes(defaults.of_nodes);
      } else if (accept("edge")) {
        read_attributes(defaults.of_edges);
      } else if (StringMap ignored; accept("graph")) {
        read_attributes(ignored);
      } else if (!accept(";")) {
        read_statement(defaults, depth, named);
      }
    }
    return named;
  }

  /// Reads a subgraph or a list of nodes. An attribute of the graph has none.
  Ends read_ends(const Defaults& defaults, int depth) {
    Ends ends;
    if (accept("subgraph") || token_.is("{")) {
      if (token_.is_id()) take_id();
      for (const auto node : read_body(defaults, depth + 1)) ends.push_back({node});
      return ends;
    }
    do {
      const auto start = place();
      const auto name = bounded(take_id());
      if (accept("=")) {
        take_id();
        return {};
      }
      const auto [position, is_new] = positions_.emplace(name, graph_.nodes.size());
      if (is_new) graph_.nodes.push_back({name, start, defaults.of_nodes});
      ends.push_back({position->second, read_port()});
    } while (accept(","));
    return ends;
  }

  /// A point of the compass may follow the port, or take its place.
  std::string read_port() {
    if (!accept(":")) return "";
    const bool is_compass =
        std::ranges::any_of(Strings{"n", "ne", "e", "se", "s", "sw", "w", "nw", "c", "_"},
                            [&](const std::string& point) { return token_.is(point); });
    auto port = bounded(take_id());
    if (!accept(":")) return is_compass ? "" : port;
    take_id();
    return port;
  }

  void read_statement(const Defaults& defaults, int depth, std::set<std::size_t>& named) {
    const auto start = place();
    std::vector<Ends> chain{read_ends(defaults, depth)};
    while (accept("--")) chain.push_back(read_ends(defaults, depth));
    StringMap attributes = chain.size() > 1 ? defaults.of_edges : StringMap();
    read_attributes(attributes);
    for (std::size_t at = 0; at < chain.size(); ++at) {
      for (const DotEnd& end : chain[at]) {
        named.insert(end.node);
        if (chain.size() == 1) {
          DotNode& node = graph_.nodes[end.node];
          for (const auto& [key, value] : attributes) node.attributes[key] = value;
          node.place = start;
        } else if (at > 0) {
          for (const DotEnd& tail : chain[at - 1])
            graph_.edges.push_back({tail, end, start, attributes});
        }
        if (graph_.edges.size() > most_edges_)
          throw InputError(start + ": these subgraphs stand for too many cables; list each cable");
      }
    }
  }

  DotLexer lexer_;
  const StringMap& keys_;
  DotToken token_;
  std::size_t most_edges_;
  DotGraph graph_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace

bool is_dot(const std::string& text) {
  return std::ranges::any_of(split_lines(text), [](const std::string& line) {
    auto start = trim(line);
    if (const auto end = start.find("*/"); start.starts_with("/*") && end != std::string_view::npos)
      start = trim(start.substr(end + 2));
    const auto end = std::min(start.find_first_of(" \t{\""), start.size());
    const auto word = lower_case(start.substr(0, end));
    // A title above a table may begin with the same word.
    const bool opens = start.find('{') != std::string_view::npos || start.ends_with('"') ||
                       trim(start.substr(end)).find_first_of(" \t,;") == std::string_view::npos;
    return word == "strict" ? lower_case(start).find("graph") != std::string::npos
                            : (word == "graph" || word == "digraph") && opens;
  });
}

DotGraph parse_dot(const std::string& path, const std::string& text, const StringMap& keys) {
  return DotParser(path, text, keys).parse();
}

}  // namespace fabricmark
