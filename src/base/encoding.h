#ifndef STOCKADE_BASE_ENCODING_H_
#define STOCKADE_BASE_ENCODING_H_

#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade {

// A text file as editors save it, turned into UTF-8 without a byte-order mark and with "\n" for
// each CRLF. Reads UTF-8, and UTF-16 in either byte order. Anything else is kInvalid, with the
// line.
Result<std::string> DecodeText(std::string_view bytes);

}  // namespace stockade

#endif  // STOCKADE_BASE_ENCODING_H_
