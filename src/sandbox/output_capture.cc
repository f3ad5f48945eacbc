#include "sandbox/output_capture.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace stockade {
namespace {

bool InsideCharacter(std::string_view bytes, size_t at) {
  return at < bytes.size() && (static_cast<uint8_t>(bytes[at]) & 0xC0U) == 0x80;
}

// Drops the middle, cutting between characters where the bytes are text.
std::string HeadAndTail(std::string bytes, size_t size) {
  if (bytes.size() <= size) return bytes;
  size_t head_end = size / 2;
  size_t tail_start = bytes.size() - (size - head_end);
  for (int step = 0; step < 3; ++step) {
    if (head_end > 0 && InsideCharacter(bytes, head_end)) --head_end;
    if (InsideCharacter(bytes, tail_start)) ++tail_start;
  }
  bytes.erase(head_end, tail_start - head_end);
  return bytes;
}

}  // namespace

std::string_view OutputCapture::Add(OutputStream stream, std::string_view bytes) {
  const size_t before = streams_[0].total + streams_[1].total;
  auto& [kept, total] = streams_.at(static_cast<size_t>(stream));
  total += bytes.size();
  kept += bytes;
  // Only once it has doubled, so that each byte is moved a bounded number of times. The margin
  // leaves the final cut to HeadAndTail.
  const size_t end = (limit_ / 2) + 4;
  if (kept.size() / 4 > end) kept.erase(end, kept.size() - (2 * end));
  return bytes.substr(0, limit_ - std::min(limit_, before));
}

void OutputCapture::MoveInto(RunReport& report) {
  auto& [out, err] = streams_;
  const size_t for_out = std::min(out.total, limit_ - std::min(err.total, limit_ / 2));
  report.stdout_bytes = HeadAndTail(std::move(out.kept), for_out);
  report.stderr_bytes = HeadAndTail(std::move(err.kept), limit_ - for_out);
  report.dropped_bytes =
      out.total + err.total - report.stdout_bytes.size() - report.stderr_bytes.size();
}

}  // namespace stockade
