#ifndef STOCKADE_BASE_GUEST_PATH_H_
#define STOCKADE_BASE_GUEST_PATH_H_

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace stockade {

// An absolute path in a guest, without ".", "..", doubled slashes or a slash at its end.
class GuestPath {
 public:
  static constexpr size_t kMaxSize = 4095;  // In bytes, before and after normalising.
  static constexpr size_t kMaxNameSize = 255;
  static constexpr size_t kMaxDepth = 256;

  GuestPath() = default;  // The root.

  // Resolves "." and ".." by the text alone. Refuses (kInvalid) a relative path, a NUL, and
  // whatever passes a limit. Names need not be UTF-8.
  static Result<GuestPath> Parse(std::string_view text);
  // The same, but a relative `text` starts here.
  Result<GuestPath> Resolve(std::string_view text) const;

  const std::string& text() const { return text_; }
  bool is_root() const { return text_.size() == 1; }

  // The last name, which is empty for the root, and all of them.
  std::string_view Name() const;
  std::vector<std::string_view> Names() const;

  // Whether `other` is this path or lies beneath it.
  bool Contains(const GuestPath& other) const { return other.IsWithin(text_); }
  // The converse, for a path that is known to be normalised.
  bool IsWithin(std::string_view ancestor) const;
  // What follows an `ancestor` that contains this: "b/c" for "/a/b/c" and "/a". May be empty.
  std::string_view RelativeTo(const GuestPath& ancestor) const;

  auto operator<=>(const GuestPath&) const = default;

 private:
  explicit GuestPath(std::string text) : text_(std::move(text)) {}

  std::string text_ = "/";
};

}  // namespace stockade

#endif  // STOCKADE_BASE_GUEST_PATH_H_
