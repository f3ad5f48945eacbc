// Searches that stop at the first match. Zig's measure the whole string first, which makes
// CPython's tokenizer, and so every compilation, quadratic in the number of lines.
#include <stddef.h>

#include "guests/python/shim/cpython.h"

REPLACES(strchr) const char* FindByte(const char* text, int wanted) {
  for (; *text != (char)wanted; ++text) {
    if (*text == '\0') return NULL;
  }
  return text;
}

REPLACES(strspn) size_t SpanWithin(const char* text, const char* set) {
  size_t size = 0;
  while (text[size] != '\0' && FindByte(set, text[size]) != NULL) ++size;
  return size;
}

REPLACES(strcspn) size_t SpanOutside(const char* text, const char* set) {
  size_t size = 0;
  while (FindByte(set, text[size]) == NULL) ++size;  // Every set holds the final NUL.
  return size;
}

REPLACES(strpbrk) const char* FindAny(const char* text, const char* set) {
  text += SpanOutside(text, set);
  return *text == '\0' ? NULL : text;
}
