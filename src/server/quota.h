// What one tenant may hold of a server. docs/server.md says what each figure means.
#ifndef STOCKADE_SERVER_QUOTA_H_
#define STOCKADE_SERVER_QUOTA_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/result.h"
#include "base/units.h"

namespace stockade::server {

struct Quotas {
  // Fails with kInvalid, or as the parsers of units do.
  Status Set(std::string_view name, std::string_view text);

  size_t sandboxes = 256;
  size_t runs = 256;
  size_t queue = 1024;
  Duration queue_time = std::chrono::seconds(30);
  Duration idle = std::chrono::minutes(15);
  Duration lifetime = std::chrono::hours(24);
  ByteSize body = Mebibytes(64);
};

// Counts what is held. It must outlive its shares.
class Quota {
 public:
  class Share {
   public:
    explicit Share(Quota& quota) : quota_(quota) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { quota_.used_ -= amount_; }

    // Fails with kBusy, and then stays as it was.
    Status Resize(size_t amount);

   private:
    Quota& quota_;
    size_t amount_ = 0;
  };

  // `what` follows the limit in a message, as in "8 open sandboxes".
  Quota(size_t limit, std::string what) : limit_(limit), what_(std::move(what)) {}

  Result<std::shared_ptr<Share>> Take(size_t amount);
  size_t used() const { return used_; }

 private:
  size_t limit_;
  std::string what_;
  size_t used_ = 0;
};

// A whole number, as people type it. Fails with kInvalid.
Result<size_t> ParseCount(std::string_view text, size_t least);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_QUOTA_H_
