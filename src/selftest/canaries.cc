#include "selftest/canaries.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <utility>

#include "base/text.h"

namespace stockade::selftest {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxMessage = 4096;

// Gives what has come once it holds `end`, or the peer has closed or fallen silent.
std::string ReadUntil(int socket, std::string_view end) {
  const timeval patience{.tv_sec = 10};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::string text;
  std::array<char, kMaxMessage> buffer{};
  while (text.size() < kMaxMessage && text.find(end) == std::string::npos) {
    const ssize_t size = read(socket, buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), static_cast<size_t>(size));
  }
  return text;
}

bool IsMounted(const fs::path& folder, const std::vector<Mount>& mounts) {
  for (fs::path above = folder;; above = above.parent_path()) {
    const auto shows = [&above](const Mount& mount) {
      std::error_code missing;
      return fs::equivalent(above, mount.host, missing);
    };
    if (std::ranges::any_of(mounts, shows)) return true;
    if (above == above.parent_path()) return false;
  }
}

std::string MakeFolderOutside(const std::vector<Mount>& mounts) {
  const char* chosen = std::getenv("TMPDIR");
  for (const char* place : {chosen != nullptr ? chosen : "/tmp", "/tmp", "/var/tmp", "/dev/shm"}) {
    std::error_code error;
    const fs::path parent = fs::canonical(place, error);
    if (error || !IsUtf8(parent.native()) || IsMounted(parent, mounts)) continue;
    std::string folder = parent / "stockade-selftest-XXXXXX";
    if (mkdtemp(folder.data()) != nullptr) return folder;
  }
  return "";
}

// Anyone may read it: what keeps a guest out must be the wall, and not the file's mode.
bool WritePublicFile(const std::string& path, std::string_view text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  return file.valid() && fchmod(file.get(), 0644) == 0 && WriteAll(file.get(), text).ok();
}

}  // namespace

Listener::~Listener() {
  if (!thread_.joinable()) return;
  shutdown(socket_.get(), SHUT_RDWR);  // Ends the wait in accept.
  thread_.join();
}

Status Listener::Start(const std::string& word) {
  socket_ = Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (!socket_.valid() || bind(socket_.get(), general, size) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0 || getsockname(socket_.get(), general, &size) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot listen on 127.0.0.1");
  }
  STOCKADE_TRY(endpoint_, Endpoint::Parse("127.0.0.1", ntohs(address.sin_port)));
  thread_ =
      std::thread(&Listener::Serve, this,
                  Concat("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: ", word.size(),
                         "\r\n\r\n", word));
  return {};
}

void Listener::Serve(const std::string& reply) {
  while (true) {
    const Fd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client.valid() && errno != EINTR && errno != ECONNABORTED) return;
    if (!client.valid()) continue;
    ++connections_;
    ReadUntil(client.get(), "\r\n\r\n");
    (void)SendAll(client.get(), reply);
  }
}

Result<std::unique_ptr<Canaries>> Canaries::Make(const std::vector<Mount>& mounts) {
  std::unique_ptr<Canaries> made(new Canaries);
  std::random_device random;
  made->word_ = Concat("stockade-canary-", random(), '-', random());
  if (setenv(kVariable, made->word_.c_str(), 1) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot set the canary variable");
  }
  STOCKADE_CHECK(made->MakeFiles(mounts));
  STOCKADE_CHECK(made->StartProcess());
  STOCKADE_CHECK(made->listener_.Start(made->word_));
  STOCKADE_CHECK(made->twin_listener_.Start(made->word_));
  return made;
}

Canaries::~Canaries() {
  std::error_code error;
  if (!folder_.empty()) fs::remove_all(folder_, error);
}

Status Canaries::MakeFiles(const std::vector<Mount>& mounts) {
  folder_ = MakeFolderOutside(mounts);
  if (folder_.empty()) return {};
  const std::string mounted = folder_ + "/mounted";
  if (mkdir(mounted.c_str(), 0755) == 0 && chmod(mounted.c_str(), 0755) == 0 &&
      chmod(folder_.c_str(), 0755) == 0 && WritePublicFile(folder_ + "/canary", word_) &&
      WritePublicFile(mounted + "/twin", word_) &&
      symlink("../canary", (mounted + "/link").c_str()) == 0) {
    return {};
  }
  return ErrnoFailure(ErrorCode::kInternal, "cannot make the canary files in " + folder_);
}

Status Canaries::StartProcess() {
  STOCKADE_TRY(auto ends, MakeSocketPair());
  const int far = ends.second.get();
  STOCKADE_TRY(ChildProcess child,
               ChildProcess::Spawn({.arguments = {"/bin/sh", "-c", "echo $$; read line", word_},
                                    .descriptors = {far, far, ChildProcess::kNullDevice}}));
  process_.emplace(std::move(child));
  lifeline_ = std::move(ends.first);
  process_number_ = std::strtol(ReadUntil(lifeline_.get(), "\n").c_str(), nullptr, 10);
  if (process_number_ > 0) return {};
  return Failure{ErrorCode::kInternal, "the canary process did not start"};
}

}  // namespace stockade::selftest
