#ifndef STOCKADE_BASE_GUEST_PATH_H_
#define STOCKADE_BASE_GUEST_PATH_H_

#include <compare>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace stockade {

// An absolute path in a guest, without ".", "..", doubled slashes or a slash at its end.
class GuestPath {
 public:
  GuestPath() = default;  // The root.

  // Resolves "." and ".." by the text alone. Refuses (kInvalid) a relative path, a NUL, more than
  // 4,095 bytes, and a name of more than 255.
  static Result<GuestPath> Parse(std::string_view text);

  const std::string& text() const { return text_; }
  // Whether `other` is this path or lies beneath it.
  bool Contains(const GuestPath& other) const;

  auto operator<=>(const GuestPath&) const = default;

 private:
  explicit GuestPath(std::string text) : text_(std::move(text)) {}

  std::string text_ = "/";
};

}  // namespace stockade

#endif  // STOCKADE_BASE_GUEST_PATH_H_
