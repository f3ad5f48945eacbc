#ifndef STOCKADE_BASE_LIFETIME_H_
#define STOCKADE_BASE_LIFETIME_H_

#include <memory>
#include <utility>

namespace stockade {

// For callbacks that may come after their object is gone. Declare it last, so that it goes first.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // The same callback, which does nothing once this is destroyed.
  template <typename Function>
  auto Bind(Function function) const {
    return [alive = std::weak_ptr(alive_), function = std::move(function)](auto&&... arguments) {
      if (!alive.expired()) function(std::forward<decltype(arguments)>(arguments)...);
    };
  }

 private:
  std::shared_ptr<const void> alive_ = std::make_shared<char>();
};

}  // namespace stockade

#endif  // STOCKADE_BASE_LIFETIME_H_
