#include "policy/parse_walls.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "policy/host_path.h"

namespace stockade {
namespace {

constexpr size_t kMaxNameSize = 512;

// It starts with a letter or a digit, so that no program can take it for an option.
bool IsName(std::string_view text, std::string_view signs) {
  const auto is_plain = [](unsigned char letter) { return letter < 128 && std::isalnum(letter); };
  const auto fits = [&](char letter) {
    return is_plain(letter) || signs.find(letter) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= kMaxNameSize && is_plain(text.front()) &&
         std::ranges::all_of(text, fits);
}

bool IsPath(std::string_view text) {
  constexpr std::array kEndings = {"/", ".tar", ".tgz", ".gz", ".zst", ".xz"};
  const auto ends = [lower = ToLower(text)](const char* ending) { return lower.ends_with(ending); };
  return text.find_first_of("/.~$") == 0 || std::ranges::any_of(kEndings, ends);
}

}  // namespace

Result<std::string> ParseImage(const Node& node, std::string_view directory) {
  STOCKADE_CHECK(node.String());
  const std::string_view text = Trim(node.text);
  if (IsPath(text)) {
    Result<std::string> path = ResolveHostPath(directory, text);
    return path.ok() ? path : node.Error(path.failure().message);
  }
  if (IsName(text, "._-/:@")) return std::string(text);
  return node.Error(Concat(Quoted(text),
                           " is neither an image's name, such as \"python:3.11-slim\", nor a path "
                           "that starts with / or ./"));
}

Status ParseDocker(const Node& table, Policy& policy) {
  STOCKADE_CHECK(table.ExpectKeys({"runtime"}));
  const Node* runtime = table.Find("runtime");
  if (runtime == nullptr) return {};
  STOCKADE_CHECK(runtime->String());
  policy.docker_runtime = ToLower(Trim(runtime->text)) == "runsc" ? "runsc" : Trim(runtime->text);
  if (IsName(policy.docker_runtime, "._-")) return {};
  return runtime->Error("expected the name of one of the engine's runtimes, such as \"runsc\"");
}

Status ParseMicrovm(const Node& table, Policy& policy) {
  STOCKADE_CHECK(table.ExpectKeys({"emulate"}));
  if (const Node* emulate = table.Find("emulate")) {
    STOCKADE_TRY(policy.emulate, emulate->Boolean());
  }
  return {};
}

}  // namespace stockade
