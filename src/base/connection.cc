#include "base/connection.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

namespace stockade {

Connection::Connection(EventLoop& loop, Fd socket, std::function<void(std::string_view)> on_data)
    : socket_(std::move(socket)), watch_(loop, socket_.get()), on_data_(std::move(on_data)) {
  watch_.WhenReadable([this] { Read(); });
}

void Connection::Read() {
  std::array<char, size_t{128} << 10U> buffer;  // NOLINT(*-member-init): only what is read is used.
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  const bool early = count < 0 && (errno == EAGAIN || errno == EINTR);
  if (early || count > 0) watch_.WhenReadable([this] { Read(); });
  if (early) return;
  const auto on_data = on_data_;  // A copy, since the call may destroy this object.
  on_data({buffer.data(), count > 0 ? static_cast<size_t>(count) : 0});
}

void Connection::Write(std::string bytes) {
  if (bytes.empty()) return;
  unwritten_ += bytes.size();
  queue_.push_back(std::move(bytes));
  if (queue_.size() == 1) Flush();
}

void Connection::Flush() {
  while (!queue_.empty()) {
    const auto rest = std::string_view(queue_.front()).substr(written_of_first_);
    const ssize_t count =
        send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      watch_.WhenWritable([this] { Flush(); });
      return;
    }
    // A stream with a gap in it must not go on.
    if (count < 0) shutdown(socket_.get(), SHUT_WR);
    const size_t gone = count < 0 ? rest.size() : static_cast<size_t>(count);
    unwritten_ -= gone;
    written_of_first_ = gone == rest.size() ? 0 : written_of_first_ + gone;
    if (gone == rest.size()) queue_.pop_front();
  }
}

}  // namespace stockade
