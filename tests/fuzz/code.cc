// A program's text, as the supervisor decodes, unwraps and scans it before any guest has it.
#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "fuzz/fuzzing.h"
#include "sandbox/language.h"
#include "sandbox/needs.h"

namespace stockade {

void Try(std::string_view input) {
  const Result<std::string> text = DecodeText(input);
  if (!text.ok()) return;
  Require(IsUtf8(*text), "decoded text is UTF-8");
  for (const Language language : {Language::kPython, Language::kJavaScript, Language::kShell}) {
    const std::string code = UnwrapCode(*text, language);
    Require(IsUtf8(code) && code.size() <= text->size(), "unwrapping only takes whole characters");
    ScanNeeds(code, language);
  }
}

}  // namespace stockade
