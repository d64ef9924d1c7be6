#include "text/json_accessor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fabricmark {

using Type = JsonNode::Type;

std::string JsonAccessor::place() const {
  return fmt::format("{}:{}:{}{}{}", file, node.line, node.column, path.empty() ? "" : ": ", path);
}

void JsonAccessor::refuse(const std::string& message) const {
  throw InputError(place() + ": " + message);
}

std::vector<JsonAccessor> JsonAccessor::children() const {
  std::vector<JsonAccessor> all;
  all.reserve(node.children.size());
  for (const auto& child : node.children) {
    all.push_back({child, file,
                   node.type == Type::list ? fmt::format("{}[{}]", path, all.size())
                                           : path + (path.empty() ? "" : ".") + child.key});
  }
  return all;
}

std::vector<JsonAccessor> JsonAccessor::members() const {
  if (node.type != Type::object) refuse(R"(must be an object, such as {"pattern": "ring"})");
  std::set<std::string> seen;
  auto all = children();
  for (const auto& member : all) {
    if (!seen.insert(canonical_key(member.node.key)).second)
      member.refuse("is given twice; keep one");
  }
  return all;
}

std::map<std::string, JsonAccessor> JsonAccessor::fields(const Strings& keys,
                                                         std::size_t needed) const {
  std::map<std::string, JsonAccessor> found;
  if (node.type != Type::object) refuse("must be an object with " + join(keys));
  for (const auto& at : members()) {
    const auto key = std::find_if(keys.begin(), keys.end(), [&](const std::string& each) {
      return canonical_key(each) == canonical_key(at.node.key);
    });
    if (key == keys.end())
      at.refuse(fmt::format("unknown key \"{}\"; {}", at.node.key, suggest(at.node.key, keys)));
    found.emplace(*key, at);
  }
  for (std::size_t index = 0; index < needed; ++index) {
    if (!found.contains(keys[index])) refuse(fmt::format("has no \"{}\"; add it", keys[index]));
  }
  return found;
}

std::vector<JsonAccessor> JsonAccessor::entries() const {
  if (node.type != Type::list || node.children.empty())
    refuse("must be a list of one or more objects, such as [{...}]");
  return children();
}

const std::string& JsonAccessor::scalar() const {
  if (node.type == Type::null) refuse("is null; give a value, or leave the key out");
  if (node.type != Type::scalar) refuse("must be a string, a number, true or false");
  if (node.text.find('\0') != std::string::npos) refuse("holds a NUL character; remove it");
  return node.text;
}

Strings JsonAccessor::scalars() const {
  if (node.type != Type::list) return {scalar()};
  Strings texts;
  for (const auto& child : children()) texts.push_back(child.scalar());
  return texts;
}

}  // namespace fabricmark
