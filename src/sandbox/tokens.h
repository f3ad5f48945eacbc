// Cuts Python or JavaScript into just enough pieces to tell code from comments and strings.
#ifndef STOCKADE_SANDBOX_TOKENS_H_
#define STOCKADE_SANDBOX_TOKENS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sandbox/language.h"

namespace stockade {

struct Token {
  enum class Type : uint8_t { kEnd, kWord, kString, kMark, kNewline };

  Type type = Type::kEnd;
  std::string_view text;  // A string's is without its quotes.
  size_t column = 0;

  bool Is(std::string_view code) const { return type != Type::kString && text == code; }
};

class Tokens {
 public:
  Tokens(std::string_view code, Language language)
      : code_(code), python_(language == Language::kPython) {}

  // kNewline ends a logical line of Python, and never comes for JavaScript.
  Token Next();

 private:
  bool Skip(std::string_view start, std::string_view end);
  std::string_view TakeString();

  std::string_view code_;
  bool python_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  size_t brackets_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_TOKENS_H_
