#include "server/quota.h"

#include <charconv>

#include "base/text.h"
#include "policy/node.h"
#include "policy/spelling.h"
#include "wire/packet.h"

namespace stockade::server {
namespace {

constexpr size_t kMaxCount = 1'000'000;

template <typename T>
Status Store(T& target, Result<T> value) {
  STOCKADE_TRY(target, std::move(value));
  return {};
}

Result<ByteSize> ParseBodySize(std::string_view text) {
  STOCKADE_TRY(const ByteSize size, ParseSize(text));
  if (size.bytes >= 1000 && size.bytes <= kMaxPacketBody) return size;
  return Failure{ErrorCode::kInvalid, "must be from 1kB to 512MiB"};
}

}  // namespace

Result<size_t> ParseCount(std::string_view text, size_t least) {
  const std::string_view digits = Trim(text);
  size_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  if (error == std::errc() && end == digits.end() && count >= least && count <= kMaxCount)
    return count;
  return Failure{ErrorCode::kInvalid,
                 Concat(Quoted(text), " is not a whole number from ", least, " to ", kMaxCount)};
}

Status Quotas::Set(std::string_view name, std::string_view text) {
  if (name == "sandboxes") return Store(sandboxes, ParseCount(text, 1));
  if (name == "runs") return Store(runs, ParseCount(text, 1));
  if (name == "queue") return Store(queue, ParseCount(text, 0));
  if (name == "queue_time") return Store(queue_time, ParseTimeLimit(text));
  if (name == "idle") return Store(idle, ParseTimeLimit(text));
  if (name == "lifetime") return Store(lifetime, ParseTimeLimit(text));
  if (name == "body") return Store(body, ParseBodySize(text));
  const Names names = {"sandboxes", "runs", "queue", "queue_time", "idle", "lifetime", "body"};
  return Failure{ErrorCode::kInvalid,
                 Concat("there is no quota ", Quoted(name), Suggest(name, names))};
}

Status Quota::Share::Resize(size_t amount) {
  const size_t others = quota_.used_ - amount_;
  if (amount > quota_.limit_ - others) {
    return Failure{ErrorCode::kBusy, Concat("this key has reached its limit of ", quota_.limit_,
                                            ' ', quota_.what_, "; nothing was done")};
  }
  quota_.used_ = others + amount;
  amount_ = amount;
  return {};
}

Result<std::shared_ptr<Quota::Share>> Quota::Take(size_t amount) {
  auto share = std::make_shared<Share>(*this);
  STOCKADE_CHECK(share->Resize(amount));
  return share;
}

}  // namespace stockade::server
