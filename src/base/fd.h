// The one owner of a descriptor, and whole reads and writes on it.
#ifndef STOCKADE_BASE_FD_H_
#define STOCKADE_BASE_FD_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace stockade {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    Fd taken(std::move(other));
    std::swap(number_, taken.number_);
    return *this;
  }
  ~Fd();

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Two connected Unix stream sockets.
Result<std::pair<Fd, Fd>> MakeSocketPair();

// For blocking descriptors. SendAll is for sockets, and raises no SIGPIPE.
Status WriteAll(int fd, std::string_view bytes);
Status SendAll(int socket, std::string_view bytes);

// Reads to the end, or fails with kInvalid once there is more than `limit`. `name` is for messages.
Result<std::string> ReadAll(int fd, size_t limit, std::string_view name);
Result<std::string> ReadFile(const std::string& path, size_t limit);

}  // namespace stockade

#endif  // STOCKADE_BASE_FD_H_
