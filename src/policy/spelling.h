// Names as they are compared, and the nearest one to a slip.
#ifndef STOCKADE_POLICY_SPELLING_H_
#define STOCKADE_POLICY_SPELLING_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.h"

namespace stockade {

// A key that is equal for texts that differ only in letter case, in any script. It is not text.
std::string FoldCase(std::string_view utf8);

// Without all that some language's `trim` or `strip` would take off its ends.
std::string_view TrimAnySpace(std::string_view utf8);

// Whether one UTF-8 character is a letter, a digit or an accent, in any script.
bool IsWordCharacter(std::string_view character);

// How many letters must be added, dropped, changed or swapped, letter case, "_" and "-" aside.
size_t SpellingDistance(std::string_view left, std::string_view right);

// The end of a message about an unknown name: `; did you mean "x"?`, or else the valid names.
std::string Suggest(std::string_view unknown, const Names& valid);

}  // namespace stockade

#endif  // STOCKADE_POLICY_SPELLING_H_
