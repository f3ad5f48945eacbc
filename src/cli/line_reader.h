// Splits a file of any size into lines, holding one at a time.
#ifndef STOCKADE_CLI_LINE_READER_H_
#define STOCKADE_CLI_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade {

struct Line {
  size_t number = 0;
  uint64_t offset = 0;  // Of its first byte.
  std::string bytes;    // Without the line end. In UTF-16 they start with a byte-order mark.
  bool ended = false;
  bool too_long = false;  // The bytes are then missing.
};

// Lines end in LF, CRLF or CR. The text is UTF-16 if its first two bytes say so.
class LineReader {
 public:
  // `name` is for messages.
  LineReader(int fd, std::string name, size_t max_line_size);

  // Nothing at the end. May block.
  Result<std::optional<Line>> Next();
  const std::string& name() const { return name_; }

 private:
  // False if the file ends before `size` bytes are unread.
  Result<bool> Fill(size_t size);
  void DetectEncoding();
  char AsciiAt(size_t at) const;
  size_t FindLineEnd() const;
  void Take(size_t size, Line& line);

  int fd_;
  std::string name_;
  size_t max_line_size_;
  std::string buffer_;
  size_t start_ = 0;     // Of the unread bytes in the buffer.
  uint64_t offset_ = 0;  // Of the buffer in the file.
  std::string_view mark_;
  size_t unit_ = 1;  // The size of a line end.
  size_t lines_ = 0;
  bool after_carriage_return_ = false;
  bool at_end_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_LINE_READER_H_
