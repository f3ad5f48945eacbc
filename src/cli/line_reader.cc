#include "cli/line_reader.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr std::string_view kLittleEndian = "\xFF\xFE";
constexpr std::string_view kBigEndian = "\xFE\xFF";

}  // namespace

LineReader::LineReader(int fd, std::string name, size_t max_line_size)
    : fd_(fd), name_(std::move(name)), max_line_size_(max_line_size) {}

Result<std::optional<Line>> LineReader::Next() {
  if (lines_ == 0) {
    STOCKADE_CHECK(Fill(2));
    DetectEncoding();
  }
  if (std::exchange(after_carriage_return_, false)) {
    STOCKADE_TRY(const bool more, Fill(unit_));
    if (more && AsciiAt(start_) == '\n') start_ += unit_;
  }
  STOCKADE_TRY(const bool any, Fill(1));
  if (!any) return std::nullopt;

  Line line{.number = ++lines_, .offset = offset_ + start_, .bytes = std::string(mark_)};
  for (;;) {
    STOCKADE_TRY(const bool more, Fill(unit_));
    Take((more ? FindLineEnd() : buffer_.size()) - start_, line);
    if (!more) return line;
    if (buffer_.size() - start_ >= unit_) break;
  }
  line.ended = true;
  after_carriage_return_ = AsciiAt(start_) == '\r';
  start_ += unit_;
  return line;
}

Result<bool> LineReader::Fill(size_t size) {
  while (buffer_.size() - start_ < size && !at_end_) {
    buffer_.erase(0, start_);
    offset_ += std::exchange(start_, 0);
    std::array<char, 65536> chunk{};
    pollfd readable{.fd = fd_, .events = POLLIN};
    poll(&readable, 1, -1);  // An inherited pipe may be non-blocking.
    const ssize_t count = read(fd_, chunk.data(), chunk.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot read ", name_));
    buffer_.append(chunk.data(), static_cast<size_t>(count));
    at_end_ = count == 0;
  }
  return buffer_.size() - start_ >= size;
}

// Without a mark, UTF-16 shows by the zero byte of its first character, which is ASCII.
void LineReader::DetectEncoding() {
  if (buffer_.size() < 2 || unit_ == 2) return;
  if (buffer_.starts_with(kLittleEndian) || buffer_.starts_with(kBigEndian)) {
    mark_ = buffer_.starts_with(kBigEndian) ? kBigEndian : kLittleEndian;
    start_ = mark_.size();
  } else if ((buffer_[0] == '\0') != (buffer_[1] == '\0')) {
    mark_ = buffer_[0] == '\0' ? kBigEndian : kLittleEndian;
  }
  if (!mark_.empty()) unit_ = 2;
}

// The code unit's low byte, or NUL if it has a high one.
char LineReader::AsciiAt(size_t at) const {
  if (unit_ == 1) return buffer_[at];
  const size_t low = mark_ == kBigEndian ? 1 : 0;
  return buffer_[at + 1 - low] == '\0' ? buffer_[at + low] : '\0';
}

// The next line end, or else the end of the buffer's whole code units.
size_t LineReader::FindLineEnd() const {
  size_t at = start_;
  while (at + unit_ <= buffer_.size() && AsciiAt(at) != '\n' && AsciiAt(at) != '\r') at += unit_;
  return at;
}

void LineReader::Take(size_t size, Line& line) {
  line.too_long = line.too_long || line.bytes.size() + size > max_line_size_;
  if (line.too_long) {
    line.bytes.clear();
  } else {
    line.bytes.append(buffer_, start_, size);
  }
  start_ += size;
}

}  // namespace stockade
