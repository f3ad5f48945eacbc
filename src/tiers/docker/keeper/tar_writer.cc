#include "tiers/docker/keeper/tar_writer.h"

#include <algorithm>

namespace stockade::docker {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kNameSize = 100;
constexpr size_t kBufferSize = size_t{256} << 10U;

// In octal where that fits, and otherwise in binary behind a set bit.
void PutNumber(std::string& header, size_t at, size_t size, uint64_t number) {
  const bool octal = number >> (3 * (size - 1)) == 0;
  for (size_t i = octal ? size - 1 : size; i-- > 0; number >>= octal ? 3U : 8U) {
    header[at + i] = static_cast<char>(octal ? '0' + (number & 7U) : number & 255U);
  }
  if (!octal) header[at] = '\x80';
}

}  // namespace

Status TarWriter::Add(const Entry& entry) {
  Entry inside = entry;
  inside.path.erase(0, 1);
  if (entry.kind == Entry::Kind::kHardLink) inside.target.erase(0, 1);
  for (const auto& [kind, text] : {std::pair('K', &inside.target), std::pair('L', &inside.path)}) {
    if (text->size() < kNameSize) continue;
    STOCKADE_CHECK(AddHeader(kind, "././@LongLink", {.size = text->size()}));
    STOCKADE_CHECK(Write(*text));
  }
  return AddHeader(static_cast<char>(entry.kind), inside.path, inside);
}

Status TarWriter::AddHeader(char kind, std::string_view name, const Entry& entry) {
  std::string header(kBlock, '\0');
  name.copy(header.data(), kNameSize);
  PutNumber(header, 100, 8, entry.mode);
  PutNumber(header, 108, 8, entry.owner);
  PutNumber(header, 116, 8, entry.owner);
  PutNumber(header, 124, 12, entry.size);
  PutNumber(header, 136, 12, std::max<int64_t>(entry.modified, 0));
  header[156] = kind;
  entry.target.copy(&header[157], kNameSize);
  header.replace(257, 7, "ustar  ");
  header.replace(148, 8, 8, ' ');  // The checksum counts itself as blanks.
  uint64_t sum = 0;
  for (const unsigned char byte : header) sum += byte;
  header[154] = '\0';
  PutNumber(header, 148, 7, sum);
  STOCKADE_CHECK(Pad());
  return Write(header);
}

Status TarWriter::Write(std::string_view bytes) {
  buffer_ += bytes;
  written_ += bytes.size();
  if (buffer_.size() < kBufferSize) return {};
  STOCKADE_CHECK(sink_(buffer_));
  buffer_.clear();
  return {};
}

Status TarWriter::Pad() {
  return Write(std::string((kBlock - (written_ % kBlock)) % kBlock, '\0'));
}

Status TarWriter::Finish() {
  STOCKADE_CHECK(Pad());
  return sink_(buffer_.append(2 * kBlock, '\0'));
}

}  // namespace stockade::docker
