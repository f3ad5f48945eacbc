#ifndef STOCKADE_SANDBOX_LANGUAGE_H_
#define STOCKADE_SANDBOX_LANGUAGE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade {

enum class Language : uint8_t { kPython, kJavaScript, kShell };

std::string_view NameOf(Language language);
// Takes the usual aliases, in any letter case. Fails with kInvalid.
Result<Language> ParseLanguage(std::string_view name);

// Removes what models and editors wrap code in: a byte-order mark, carriage returns, a code fence
// and, in Python, a common indent. Every line keeps its number.
std::string UnwrapCode(std::string_view code, Language language);

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_LANGUAGE_H_
