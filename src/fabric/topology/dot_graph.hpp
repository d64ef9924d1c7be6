#pragma once

// Graphviz's DOT language, without any meaning.

#include <vector>

#include "base/text.hpp"

namespace fabricmark {

struct DotNode {
  std::string name;
  /// The place of its last statement, or else of its first mention, is written PATH:LINE.
  std::string place;
  StringMap attributes;
};

struct DotEnd {
  /// This is a position in the graph's nodes.
  std::size_t node{};
  std::string port{};
};

struct DotEdge {
  DotEnd tail;
  DotEnd head;
  std::string place;
  StringMap attributes;
};

struct DotGraph {
  std::vector<DotNode> nodes;
  std::vector<DotEdge> edges;
};

/// Whether some line begins a graph.
bool is_dot(const std::string& text);

/// Reads all graphs of a file as one. It keeps only the attributes that are among `keys`, under the
/// name that they lead to, and applies their defaults. Throws an InputError with the path and line.
DotGraph parse_dot(const std::string& path, const std::string& text, const StringMap& keys);

}  // namespace fabricmark
