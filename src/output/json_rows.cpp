#include "output/json_rows.hpp"

namespace fabricmark {

OrderedJson to_json(const Row& row) {
  OrderedJson object = OrderedJson::object();
  for (const auto& [name, cell] : row.cells) {
    const auto dot = name.find('.');
    OrderedJson& member =
        dot == std::string::npos ? object[name] : object[name.substr(0, dot)][name.substr(dot + 1)];
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (!std::is_same_v<T, std::monostate>) member = value;
        },
        cell);
  }
  return object;
}

std::string dump(const OrderedJson& value) {
  // In ASCII, no character can act on a terminal.
  return value.dump(-1, ' ', true, OrderedJson::error_handler_t::replace);
}

}  // namespace fabricmark
