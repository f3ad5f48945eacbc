// How expected failures travel: as values that cannot be dropped silently.
#ifndef STOCKADE_BASE_RESULT_H_
#define STOCKADE_BASE_RESULT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace stockade {

enum class ErrorCode : uint8_t {
  kInternal,         // Stockade's own failure, or the host's.
  kInvalid,          // The caller's input is wrong.
  kPolicy,           // The policy is wrong, or does not fit the tools.
  kTierUnavailable,  // The message names the remedy.
  kClosed,           // The sandbox is gone.
  kAudit,            // The audit log cannot be written.
  kProtocol,         // The far end of a channel broke the rules.
  kNetwork,          // A connection failed, or its peer made no sense.
  kDenied,           // The gate refused, and has logged it; or a server did.
  // What a server tells its clients apart.
  kBusy,      // A queue or a quota is full. Nothing was done.
  kStopping,  // It takes no new work. Nothing was done.
  kUnauthorized,
  kNotFound,
  kExists,
  kUnsupported,
  kTooLarge,
  kNoSpace,
  kTimeout,
};

// The stable name that callers see, such as "tier_unavailable".
std::string_view NameOf(ErrorCode code);

struct Failure {
  ErrorCode code = ErrorCode::kInternal;
  std::string message;
};

// "WHAT: No such file or directory", from the current errno.
Failure ErrnoFailure(ErrorCode code, std::string_view what);

template <typename T>
class [[nodiscard]] Result {
 public:
  Result()
    requires std::is_same_v<T, std::monostate>
  = default;
  template <typename U = T>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Result>)
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Failure failure) : state_(std::in_place_index<1>, std::move(failure)) {}

  bool ok() const { return state_.index() == 0; }
  const Failure& failure() const { return std::get<1>(state_); }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }

 private:
  std::variant<T, Failure> state_;
};

// `return {};` is success.
using Status = Result<std::monostate>;

}  // namespace stockade

// Returns the failure of `expression`, if it has one.
#define STOCKADE_CHECK(expression)                                               \
  do {                                                                           \
    if (auto checked_ = (expression); !checked_.ok()) return checked_.failure(); \
  } while (false)

// The same, and otherwise moves the value into `target`, which may be a declaration.
#define STOCKADE_TRY(target, expression) \
  STOCKADE_TRY_AS(STOCKADE_JOIN(tried_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define STOCKADE_TRY_AS(name, target, expression) \
  auto name = (expression);                       \
  if (!name.ok()) return name.failure();          \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)
#define STOCKADE_JOIN(a, b) STOCKADE_JOIN_EXPANDED(a, b)
#define STOCKADE_JOIN_EXPANDED(a, b) a##b

#endif  // STOCKADE_BASE_RESULT_H_
