#include "gate/redactor.h"

#include <algorithm>
#include <cstring>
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

// The size of the longest end of `text` that is the start of `secret`, short of all of it.
size_t OpenEnd(std::string_view text, std::string_view secret) {
  for (size_t size = std::min(text.size() + 1, secret.size()); size-- > 1;) {
    if (text.ends_with(secret.substr(0, size))) return size;
  }
  return 0;
}

}  // namespace

std::string Redactor::Feed(std::string_view bytes) {
  if (empty()) return std::string(bytes);
  held_ += bytes;
  std::string masked = std::move(held_masked_);
  masked += bytes;
  Mask(secrets_, held_, masked);

  size_t open = 0;
  for (const std::string& secret : awaited_) open = std::max(open, OpenEnd(held_, secret));
  held_ = held_.substr(held_.size() - open);
  held_masked_ = masked.substr(masked.size() - open);
  masked.resize(masked.size() - open);
  return masked;
}

std::string Redactor::Flush() {
  held_.clear();
  return std::exchange(held_masked_, {});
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
    for (auto& [key, member] : *members) {
      key = Redact(std::move(key));
      member = RedactJson(std::move(member));
    }
  } else if (!value.is_null() && value.boolean() == nullptr) {
    return RedactRaw(std::move(value));
  }
  return value;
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
