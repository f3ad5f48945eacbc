#include "policy/write_toml.h"

#include <vector>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxLine = 80;

std::string Key(const std::string& name) {
  const bool bare =
      !name.empty() && ToLower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") ==
                           std::string::npos;
  return bare ? name : Json(name).Dump();
}

std::string Value(const Json& value) {
  if (value.array() == nullptr) return value.Dump();
  std::vector<std::string> items;
  for (const Json& item : *value.array()) items.push_back(Value(item));
  const std::string line = Join(items);
  if (line.size() <= kMaxLine) return Concat('[', line, ']');
  return Concat("[\n  ", Join(items, ",\n  "), ",\n]");
}

bool HoldsTables(const Json& value) {
  const Json::Array* items = value.array();
  return items != nullptr && !items->empty() && items->front().object() != nullptr;
}

std::string Table(const Json& table, const std::string& path, bool in_list) {
  std::string keys;
  std::string tables;
  for (const auto& [name, value] : *table.object()) {
    const std::string inner = Concat(path, path.empty() ? "" : ".", Key(name));
    if (value.object() != nullptr) {
      tables += Table(value, inner, false);
    } else if (HoldsTables(value)) {
      for (const Json& item : *value.array()) tables += Table(item, inner, true);
    } else {
      keys += Concat(Key(name), " = ", Value(value), '\n');
    }
  }
  if (in_list) return Concat("\n[[", path, "]]\n", keys, tables);
  const bool implied = path.empty() || (keys.empty() && !tables.empty());
  return Concat(implied ? "" : Concat("\n[", path, "]\n"), keys, tables);
}

}  // namespace

std::string WriteToml(const Json& document) { return Table(document, "", false); }

}  // namespace stockade
