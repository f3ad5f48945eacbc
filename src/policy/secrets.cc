#include "policy/secrets.h"

#include "base/text.h"
#include "policy/host_path.h"
#include "policy/url.h"

namespace stockade {
namespace {

constexpr std::string_view kOpening = "${secret:";
// Hiding anything shorter would garble ordinary text, and so give the value away.
constexpr size_t kMinSecret = 4;
constexpr size_t kMaxSecret = size_t{16} << 10U;

bool IsName(std::string_view name) {
  return !name.empty() && name.size() <= 200 &&
         ToLower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
             std::string::npos;
}

}  // namespace

Status Secrets::Declare(const Node& table, std::string_view directory) {
  // These errors quote no value: it may be a secret in the wrong place.
  constexpr std::string_view kForm = R"(expected NAME = { file = "PATH" } under [secrets])";
  if (table.kind != Node::Kind::kTable) return table.Error(kForm);
  for (const Node& entry : table.children) {
    if (!IsName(entry.key)) return entry.Error("a secret's name has only letters, digits and _");
    const Node* file = entry.Find("file");
    if (file == nullptr) return entry.Error(kForm);
    STOCKADE_CHECK(entry.ExpectKeys({"file"}));
    STOCKADE_CHECK(file->String());
    const Result<std::string> path = ResolveHostPath(directory, file->text);
    if (!path.ok()) return file->Error(path.failure().message);
    file_by_name_[entry.key] = *path;
    HideFile(*path);
  }
  return {};
}

Result<std::string> Secrets::Find(const std::string& name) const {
  if (const auto file = file_by_name_.find(name); file != file_by_name_.end()) {
    return surroundings_.Read(file->second);
  }
  if (std::optional<std::string> value = surroundings_.Variable(name)) return *std::move(value);
  return Failure{ErrorCode::kPolicy,
                 "set that environment variable, or name a file for it under [secrets]"};
}

Result<std::optional<std::string>> Secrets::Expand(const Node& node, Place place) {
  STOCKADE_TRY(const std::string written, node.String());
  std::string text;
  bool whole = true;
  size_t done = 0;
  for (size_t at = 0; (at = written.find("${", done)) != std::string::npos;) {
    const size_t end = written.find('}', at);
    const bool formed = end != std::string::npos && written.substr(at).starts_with(kOpening);
    const size_t start = at + kOpening.size();
    const std::string name = formed ? written.substr(start, end - start) : "";
    if (!IsName(name)) return node.Error("write a secret as ${secret:NAME}");
    text += written.substr(done, at - done);
    done = end + 1;

    const Result<std::string> found = Find(name);
    if (!found.ok()) {
      const Failure missing =
          node.Error(Concat("the secret ", name, " is missing: ", found.failure().message));
      if (!surroundings_.Excuse(missing)) return missing;
      whole = false;
      continue;
    }
    const std::string value(Trim(*found));
    if (value.size() < kMinSecret || value.size() > kMaxSecret ||
        EscapeForTerminal(value) != value) {
      return node.Error(Concat("the secret ", name, " must be one line of text, of ", kMinSecret,
                               " bytes to 16KiB"));
    }
    values_.insert(value);
    const bool login = place == Place::kUrl && written.find("://") < at &&
                       written.find('@', end) != std::string::npos;
    text += login ? EncodePercent(value, ":") : value;
  }
  if (!whole) return std::nullopt;
  return text + written.substr(done);
}

std::string Secrets::TakeLogin(const Url& url) {
  std::string login = url.BasicLogin();
  Hide(url.password);
  Hide(Split(login, ' ').back());
  return login;
}

void Secrets::Hide(std::string_view value) {
  if (value.size() >= 2 * kMinSecret) values_.emplace(value);
}

}  // namespace stockade
