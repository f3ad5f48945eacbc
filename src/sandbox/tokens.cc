#include "sandbox/tokens.h"

#include <algorithm>

namespace stockade {
namespace {

bool IsWordLetter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '$' ||
         static_cast<uint8_t>(letter) >= 0x80;
}

bool IsAmong(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

Token Tokens::Next() {
  while (at_ < code_.size()) {
    if (python_ ? Skip("#", "\n") : Skip("//", "\n") || Skip("/*", "*/")) continue;
    const size_t start = at_;
    const size_t column = start - line_start_;
    const char letter = code_[start];
    if (IsAmong(letter, python_ ? "'\"" : "'\"`")) {
      return {Token::Type::kString, TakeString(), column};
    }
    ++at_;
    if (IsWordLetter(letter)) {
      while (at_ < code_.size() && IsWordLetter(code_[at_])) ++at_;
      return {Token::Type::kWord, code_.substr(start, at_ - start), column};
    }
    if (letter == '\n') {
      line_start_ = at_;
      if (python_ && brackets_ == 0) return {Token::Type::kNewline};
    } else if (letter == '\\') {
      ++at_;  // It continues a line, or stands in a regular expression.
    } else if (!IsAmong(letter, " \t\f")) {
      if (IsAmong(letter, "([{")) ++brackets_;
      if (IsAmong(letter, ")]}") && brackets_ > 0) --brackets_;
      return {Token::Type::kMark, code_.substr(start, 1), column};
    }
  }
  return {};
}

// Stops before a newline, which is a token, and after any other end.
bool Tokens::Skip(std::string_view start, std::string_view end) {
  if (!code_.substr(at_).starts_with(start)) return false;
  at_ = std::min(code_.find(end, at_ + start.size()), code_.size());
  if (end != "\n") at_ = std::min(at_ + end.size(), code_.size());
  return true;
}

// An unclosed string ends with its line, so that one mistake here spoils no more than that.
std::string_view Tokens::TakeString() {
  const std::string_view three = code_.substr(at_, 3);
  const bool triple = python_ && (three == "'''" || three == R"(""")");
  const std::string_view quote = triple ? three : three.substr(0, 1);
  const size_t start = at_ += quote.size();
  while (at_ < code_.size() && !code_.substr(at_).starts_with(quote)) {
    if (code_[at_] == '\n' && !triple && quote != "`") return code_.substr(start, at_ - start);
    at_ += code_[at_] == '\\' ? 2 : 1;
  }
  const std::string_view text = code_.substr(start, at_ - start);
  at_ = std::min(at_ + quote.size(), code_.size());
  return text;
}

}  // namespace stockade
