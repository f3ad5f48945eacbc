#include "gate/redactor.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

namespace stockade {
namespace {

// Searches `text` and writes to `masked`, so that secrets which overlap are each hidden whole.
void Mask(std::span<const std::string> secrets, std::string_view text, std::string& masked) {
  for (const std::string& secret : secrets) {
    for (size_t at = 0; at < text.size();) {
      const void* found = memmem(&text[at], text.size() - at, secret.data(), secret.size());
      if (found == nullptr) break;
      at = static_cast<size_t>(static_cast<const char*>(found) - text.data());
      masked.replace(at, secret.size(), secret.size(), '*');
      ++at;
    }
  }
}

// The size of the longest end of `text` that is the start of a secret, short of all of it.
size_t OpenEnd(std::string_view text, std::span<const std::string> secrets) {
  size_t longest = 0;
  for (const std::string_view secret : secrets) {
    for (size_t size = std::min(text.size() + 1, secret.size()); size-- > longest + 1;) {
      if (text.ends_with(secret.substr(0, size))) longest = size;
    }
  }
  return longest;
}

}  // namespace

std::string Redactor::Feed(std::string_view bytes) {
  if (empty()) return std::string(bytes);
  const size_t passed = open_.size() - held_.size();
  std::string masked = open_.substr(0, passed) + held_;
  masked += bytes;
  open_ += bytes;
  Mask(secrets_, open_, masked);

  held_ = masked.substr(masked.size() - OpenEnd(open_, awaited_));
  open_ = open_.substr(open_.size() - OpenEnd(open_, secrets_));
  masked.resize(masked.size() - held_.size());
  masked.erase(0, passed);
  return masked;
}

std::string Redactor::Flush() {
  open_.clear();
  return std::exchange(held_, {});
}

std::string Redactor::Redact(std::string text) const {
  if (empty()) return text;
  std::string masked = text;
  Mask(secrets_, text, masked);
  return masked;
}

Json Redactor::RedactJson(Json value) const {
  if (empty()) return value;
  if (const std::string* text = value.string()) return Redact(*text);
  if (Json::Array* items = value.array()) {
    for (Json& item : *items) item = RedactJson(std::move(item));
  } else if (Json::Object* members = value.object()) {
    RedactKeys(*members);
    for (auto& [key, member] : *members) member = RedactJson(std::move(member));
  } else if (!value.is_null() && value.boolean() == nullptr) {
    return RedactRaw(std::move(value));
  }
  return value;
}

// Two keys may be masked alike, and no reader of ours takes an object with a key twice.
void Redactor::RedactKeys(Json::Object& members) const {
  std::set<std::string> taken;
  size_t number = 1;
  for (auto& [key, member] : members) {
    const std::string masked = Redact(std::move(key));
    for (key = masked; !taken.insert(key).second;) key = masked + std::to_string(++number);
  }
}

// For a raw part or a number. Nearly always it holds no secret, and need not be parsed.
Json Redactor::RedactRaw(Json value) const {
  const std::string text = value.Dump();
  const auto plainly_absent = [&text](const std::string& secret) {
    return text.find(secret) == std::string::npos;
  };
  if (text.find('\\') == std::string::npos && std::ranges::all_of(secrets_, plainly_absent)) {
    return value;
  }
  Result<Json> tree = Json::Parse(text);
  if (tree.ok() &&
      (tree->string() != nullptr || tree->array() != nullptr || tree->object() != nullptr)) {
    return RedactJson(*std::move(tree));
  }
  // Stars in a number, or across a quote, are valid only inside a string.
  std::string masked = Redact(text);
  if (masked == text) return value;
  Result<Json::Raw> raw = Json::Check(masked);
  return raw.ok() ? Json(*std::move(raw)) : Json(std::move(masked));
}

}  // namespace stockade
