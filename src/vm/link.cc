#include "vm/link.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace stockade::vm {
namespace {

constexpr size_t kMaxFrame = size_t{16} << 20U;
constexpr size_t kMaxLine = 65536;

struct Header {
  Frame::Kind kind;
  uint32_t size;
};

Failure Closed() { return {ErrorCode::kNetwork, "the connection was closed"}; }
Failure TooLong() { return {ErrorCode::kProtocol, "an answer was too long"}; }

}  // namespace

Status WriteFully(int stream, std::string_view bytes, const Await& await) {
  while (!bytes.empty()) {
    STOCKADE_CHECK(await(stream, POLLOUT));
    const ssize_t size = write(stream, bytes.data(), bytes.size());
    if (size < 0 && errno != EAGAIN && errno != EINTR) return Closed();
    if (size > 0) bytes.remove_prefix(static_cast<size_t>(size));
  }
  return {};
}

Result<std::string> ReadExactly(int stream, size_t size, const Await& await) {
  std::string bytes(size, '\0');
  for (size_t done = 0; done < size;) {
    STOCKADE_CHECK(await(stream, POLLIN));
    const ssize_t more = read(stream, &bytes[done], size - done);
    if (more == 0 || (more < 0 && errno != EAGAIN && errno != EINTR)) return Closed();
    if (more > 0) done += static_cast<size_t>(more);
  }
  return bytes;
}

Result<std::string> ReadLine(int stream, const Await& await) {
  std::string line;
  while (!line.ends_with('\n')) {
    if (line.size() > kMaxLine) return TooLong();
    STOCKADE_TRY(const std::string next, ReadExactly(stream, 1, await));
    line += next;
  }
  line.resize(line.size() - (line.ends_with("\r\n") ? 2 : 1));
  return line;
}

Status WriteFrame(int stream, const Frame& frame, const Await& await) {
  const Header header{frame.kind, static_cast<uint32_t>(frame.text.size())};
  std::string bytes(sizeof header, '\0');
  std::memcpy(bytes.data(), &header, sizeof header);
  return WriteFully(stream, bytes + frame.text, await);
}

Result<Frame> ReadFrame(int stream, const Await& await) {
  Header header{};
  STOCKADE_TRY(const std::string bytes, ReadExactly(stream, sizeof header, await));
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.size > kMaxFrame) return TooLong();
  STOCKADE_TRY(std::string text, ReadExactly(stream, header.size, await));
  return Frame{header.kind, std::move(text)};
}

}  // namespace stockade::vm
