#include "policy/spelling.h"

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdint>
#include <cwctype>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxCompared = 64;
constexpr size_t kMaxListed = 20;

// Null on a host without the C library's Unicode tables. They are loaded only for text beyond
// ASCII.
locale_t Unicode() {
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return kUnicode;
}

// Going through the capital joins forms such as "ſ", "ı" and "ς" to their letters. Without tables,
// all that is not ASCII folds together, which errs towards denying.
uint32_t FoldLetter(uint32_t point) {
  if (point < 0x80) return point >= 'A' && point <= 'Z' ? point - 'A' + 'a' : point;
  return Unicode() != nullptr ? towlower_l(towupper_l(point, Unicode()), Unicode()) : 0xFFFD;
}

std::string Squash(std::string_view name) {
  std::string letters = ToLower(name.substr(0, kMaxCompared));
  std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-'; });
  return letters;
}

}  // namespace

std::string FoldCase(std::string_view utf8) {
  std::string key;
  while (!utf8.empty()) {
    const size_t size = std::max<size_t>(Utf8CharacterSize(utf8), 1);
    const uint32_t point = FoldLetter(CodePoint(utf8.substr(0, size)));
    utf8.remove_prefix(size);
    if (point == U'ß') {
      key += "ss";
    } else if (point < 0x80) {
      key += static_cast<char>(point);
    } else {
      key += '\xFF';
      for (const uint32_t shift : {14U, 7U, 0U}) key += static_cast<char>(0x80U | (point >> shift));
    }
  }
  return key;
}

std::string_view TrimAnySpace(std::string_view utf8) {
  constexpr std::u32string_view kOthers =
      U"\x85\xA0\u1680\u180E\u2028\u2029\u202F\u205F\u3000\uFEFF";
  size_t start = utf8.size();
  size_t end = 0;
  for (size_t at = 0, size = 0; at < utf8.size(); at += size) {
    size = std::max<size_t>(Utf8CharacterSize(utf8.substr(at)), 1);
    const uint32_t point = CodePoint(utf8.substr(at, size));
    if (point <= ' ' || (point >= 0x2000 && point <= 0x200B) ||
        kOthers.find(point) != std::u32string_view::npos)
      continue;
    start = std::min(start, at);
    end = at + size;
  }
  return start < end ? utf8.substr(start, end - start) : std::string_view();
}

bool IsWordCharacter(std::string_view character) {
  const uint32_t point = CodePoint(character);
  if (point < 0x80) {
    return (point >= '0' && point <= '9') || (FoldLetter(point) >= 'a' && FoldLetter(point) <= 'z');
  }
  return Unicode() == nullptr || iswalnum_l(point, Unicode()) != 0 ||
         iswctype_l(point, wctype_l("combining", Unicode()), Unicode()) != 0;
}

size_t SpellingDistance(std::string_view left, std::string_view right) {
  const std::string from = Squash(left);
  const std::string to = Squash(right);
  std::array<std::array<uint8_t, kMaxCompared + 1>, kMaxCompared + 1> steps{};
  for (size_t i = 0; i <= from.size(); ++i) {
    for (size_t j = 0; j <= to.size(); ++j) {
      int best = static_cast<int>(i + j);
      if (i > 0 && j > 0) {
        best = std::min({steps[i - 1][j] + 1, steps[i][j - 1] + 1,
                         steps[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      }
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        best = std::min(best, steps[i - 2][j - 2] + 1);
      }
      steps[i][j] = static_cast<uint8_t>(best);
    }
  }
  return steps[from.size()][to.size()];
}

std::string Suggest(std::string_view unknown, const Names& valid) {
  if (valid.empty()) return "";
  std::string_view nearest;
  size_t least = SIZE_MAX;
  for (const std::string_view name : valid) {
    const size_t distance = SpellingDistance(unknown, name);
    if (distance < least) nearest = name;
    least = std::min(least, distance);
  }
  const size_t longer = std::min(std::max(unknown.size(), nearest.size()), kMaxCompared);
  if (2 * least <= longer || valid.size() > kMaxListed) {
    return Concat("; did you mean ", Quoted(nearest), '?');
  }
  return Concat("; the valid names are: ", EscapeForTerminal(Abbreviate(Join(valid), 1000)));
}

}  // namespace stockade
