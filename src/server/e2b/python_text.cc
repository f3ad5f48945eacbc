#include "server/e2b/python_text.h"

#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "policy/value.h"

namespace stockade::server::e2b {
namespace {

std::string QuoteForPython(std::string_view text, bool is_bytes) {
  constexpr std::string_view kEscaped = "\\\n\r\t";
  const bool has_single = text.find('\'') != std::string_view::npos;
  const char quote = has_single && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string quoted = Concat(is_bytes ? "b" : "", quote);
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (const size_t index = kEscaped.find(letter); index != std::string_view::npos) {
      quoted += Concat('\\', "\\nrt"[index]);
    } else if (byte < ' ' || byte == 0x7f || (is_bytes && byte > 0x7f)) {
      quoted += "\\x" + Hex({&letter, 1});
    } else {
      quoted += letter == quote ? Concat('\\', letter) : Concat(letter);
    }
  }
  return quoted + quote;
}

// All of these append to one text, so that deep nesting costs no copies.
void Write(const Json& value, std::string& out);

void WritePair(const Json& key, const Json& value, std::string& out) {
  Write(key, out);
  out += ": ";
  Write(value, out);
}

void WriteItems(std::string_view tag, const Json::Array& items, std::string& out) {
  std::pair<std::string, std::string_view> around(Concat(tag, '('), ")");
  if (tag.empty()) around = {"[", "]"};
  if (tag == "tuple") around = {"(", items.size() == 1 ? ",)" : ")"};
  if (tag == "dict" || (tag == "set" && !items.empty())) around = {"{", "}"};
  if (tag == "frozenset" && !items.empty()) around = {"frozenset({", "})"};
  out += around.first;
  for (const Json& item : items) {
    if (&item != items.data()) out += ", ";
    if (const Json::Array* pair = item.array(); tag == "dict" && pair && pair->size() == 2) {
      WritePair(pair->front(), pair->back(), out);
    } else {
      Write(item, out);
    }
  }
  out += around.second;
}

std::string ScalarText(std::string_view tag, const Json& value) {
  const std::string_view text = value.StringOr("");
  if (tag == "bytes" || tag == "str")
    return QuoteForPython(DecodeBase64(text).value_or(""), tag == "bytes");
  if (!tag.empty()) return tag == "decimal" ? Concat("Decimal('", text, "')") : std::string(text);
  if (value.string() != nullptr) return QuoteForPython(text, /*is_bytes=*/false);
  if (value.boolean() != nullptr) return value.IsTrue() ? "True" : "False";
  return value.is_null() ? "None" : value.Dump();
}

void Write(const Json& value, std::string& out) {
  const std::string_view tag = TagOf(value);
  const Json& inner = tag.empty() ? value : value["value"];
  if (const Json::Array* items = inner.array()) return WriteItems(tag, *items, out);
  if (!tag.empty() || inner.object() == nullptr) {
    out += ScalarText(tag, inner);
    return;
  }
  out += '{';
  std::string_view before;
  for (const auto& [key, member] : *inner.object()) {
    out += std::exchange(before, ", ");
    WritePair(key, member, out);
  }
  out += '}';
}

}  // namespace

std::string PythonText(const Json& value) {
  std::string text;
  Write(value, text);
  return text;
}

}  // namespace stockade::server::e2b
