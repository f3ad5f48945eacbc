#include "base/guest_path.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

Failure Refuse(std::string_view text, std::string_view problem) {
  return {ErrorCode::kInvalid,
          Concat("the path \"", EscapeForTerminal(Abbreviate(text, 100)), "\" ", problem)};
}

std::vector<std::string_view> SplitAtSlashes(std::string_view text) {
  std::vector<std::string_view> names;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('/', start), text.size());
    if (end > start) names.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return names;
}

}  // namespace

Result<GuestPath> GuestPath::Parse(std::string_view text) {
  if (!text.starts_with('/')) return Refuse(text, "must start with /");
  return GuestPath().Resolve(text);
}

Result<GuestPath> GuestPath::Resolve(std::string_view text) const {
  const auto too_long = [text] {
    return Refuse(text, Concat("is longer than ", kMaxSize, " bytes"));
  };
  if (text.empty()) return Refuse(text, "is empty");
  if (text.size() > kMaxSize) return too_long();
  if (text.find('\0') != std::string_view::npos) return Refuse(text, "holds a NUL");

  std::string path = text.starts_with('/') || is_root() ? "" : text_;
  for (const std::string_view name : SplitAtSlashes(text)) {
    if (name.size() > kMaxNameSize) {
      return Refuse(text, Concat("has a name of more than ", kMaxNameSize, " bytes"));
    }
    if (name == "..") {
      if (!path.empty()) path.resize(path.rfind('/'));
    } else if (name != ".") {
      path.append("/").append(name);
    }
  }
  if (path.size() > kMaxSize) return too_long();
  if (static_cast<size_t>(std::ranges::count(path, '/')) > kMaxDepth) {
    return Refuse(text, Concat("is more than ", kMaxDepth, " levels deep"));
  }
  return path.empty() ? GuestPath() : GuestPath(std::move(path));
}

std::string_view GuestPath::Name() const {
  return std::string_view(text_).substr(text_.rfind('/') + 1);
}

std::vector<std::string_view> GuestPath::Names() const { return SplitAtSlashes(text_); }

bool GuestPath::IsWithin(std::string_view ancestor) const {
  return stockade::IsWithin(text_, ancestor);
}

std::string_view GuestPath::RelativeTo(const GuestPath& ancestor) const {
  const size_t start = ancestor.is_root() ? 1 : ancestor.text_.size() + 1;
  return std::string_view(text_).substr(std::min(start, text_.size()));
}

}  // namespace stockade
