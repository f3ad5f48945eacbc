#include "base/guest_path.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxPathSize = 4095;
constexpr size_t kMaxNameSize = 255;

}  // namespace

Result<GuestPath> GuestPath::Parse(std::string_view text) {
  const auto refuse = [text](std::string_view problem) {
    return Failure{ErrorCode::kInvalid,
                   Concat("the path \"", EscapeForTerminal(Abbreviate(text, 100)), "\" ", problem)};
  };
  if (!text.starts_with('/')) return refuse("must start with /");
  if (text.size() > kMaxPathSize) return refuse(Concat("is longer than ", kMaxPathSize, " bytes"));
  if (text.find('\0') != std::string_view::npos) return refuse("holds a NUL");

  std::string path;
  for (size_t start = 1; start < text.size();) {
    const size_t end = std::min(text.find('/', start), text.size());
    const std::string_view name = text.substr(start, end - start);
    start = end + 1;
    if (name.size() > kMaxNameSize) {
      return refuse(Concat("has a name of more than ", kMaxNameSize, " bytes"));
    }
    if (name == "..") {
      if (!path.empty()) path.resize(path.rfind('/'));
    } else if (!name.empty() && name != ".") {
      path += '/';
      path += name;
    }
  }
  return path.empty() ? GuestPath() : GuestPath(std::move(path));
}

bool GuestPath::Contains(const GuestPath& other) const {
  if (text_ == "/" || text_ == other.text_) return true;
  return other.text_.starts_with(text_) && other.text_[text_.size()] == '/';
}

}  // namespace stockade
