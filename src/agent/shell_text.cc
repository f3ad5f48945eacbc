#include "agent/shell_text.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cctype>

#include "agent/guest_message.h"
#include "base/base64.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

bool IsVariableName(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) { return isalnum(letter) || letter == '_'; };
  return !name.empty() && !isdigit(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(name, is_allowed);
}

std::string_view TakeLastLine(std::string_view& text) {
  text = Trim(text);
  const std::string_view line = text.substr(text.rfind('\n') + 1);
  text.remove_suffix(line.size());
  return line;
}

bool Holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool ScratchIsFull() {
  struct statvfs disk{};
  return statvfs("/tmp", &disk) == 0 && disk.f_blocks != 0 &&
         (disk.f_bavail == 0 || (disk.f_files != 0 && disk.f_favail == 0));
}

// Bash may follow its complaint with the line that it could not parse.
std::string_view SyntaxErrorIn(std::string_view errors) {
  for (int tried = 0; tried < 2; ++tried) {
    const std::string_view line = TakeLastLine(errors);
    if (line.starts_with("main.sh: eval: line ") &&
        (Holds(line, ": syntax error") || Holds(line, ": unexpected EOF"))) {
      return line.substr(line.find("line "));
    }
  }
  return {};
}

}  // namespace

std::string TextOf(const Json& value) {
  if (value.is_null()) return "";
  if (const std::string* text = value.string()) return *text;
  const std::string_view type = value["$type"].StringOr("");
  const std::string* text = value["value"].string();
  if (type.empty() || text == nullptr) return value.Dump();
  if (type != "bytes" && type != "str") return *text;
  return DecodeBase64(*text).value_or("");
}

Result<std::string> AssignmentsOf(std::string_view inputs) {
  std::string script;
  if (inputs.empty()) return script;
  STOCKADE_TRY(const Json parsed, Json::Parse(inputs));
  if (parsed.object() == nullptr) return Failure{ErrorCode::kInvalid, "the inputs have no names"};
  for (const auto& [name, value] : *parsed.object()) {
    const std::string text = TextOf(value);
    const std::string subject = Concat("the input \"", Abbreviate(name, 80), "\" ");
    if (!IsVariableName(name)) {
      return Failure{ErrorCode::kInvalid, subject + "has no valid name for a shell variable"};
    }
    if (text.find('\0') != std::string::npos) {
      return Failure{ErrorCode::kInvalid,
                     subject + "holds a NUL, which no shell variable can: use stdin or a file"};
    }
    script += Concat("__stockade_input ", name, " '");
    for (const char letter : text) {
      script += letter == '\'' ? std::string_view("'\\''") : std::string_view(&letter, 1);
    }
    script += "'\n";
  }
  return script;
}

Json OutcomeOf(int exit_code, std::string_view errors, bool saw_denial) {
  Json outcome = Json::Object{{"exit_code", exit_code}};
  if (exit_code == 0) return outcome;
  const std::string_view syntax_error = SyntaxErrorIn(errors);
  const std::string_view last = TakeLastLine(errors);
  std::string_view type = "SystemExit";
  std::string message = Concat("exited with code ", exit_code, last.empty() ? "" : ": ", last);
  if (exit_code == kDeniedExitCode && saw_denial) {
    type = "Denied";
    if (last.starts_with(kDeniedPrefix)) message = last.substr(kDeniedPrefix.size());
    outcome.Set("cause", "denied");
  } else if (!syntax_error.empty()) {
    type = "SyntaxError";
    message = syntax_error;
  } else if (Holds(last, "No space left on device") || ScratchIsFull()) {
    outcome.Set("cause", "disk");
  }
  outcome.Set("error", Json::Object{{"type", type}, {"message", message}});
  return outcome;
}

}  // namespace stockade::agent
