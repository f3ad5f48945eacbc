#include "base/random_name.h"

#include <sys/random.h>

#include <iterator>
#include <string_view>

namespace stockade {

Result<std::string> RandomName(size_t size) {
  constexpr std::string_view kLetters = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string name(size, '\0');
  if (getrandom(name.data(), name.size(), 0) != std::ssize(name)) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot get random bytes");
  }
  for (char& letter : name) letter = kLetters[static_cast<unsigned char>(letter) % kLetters.size()];
  return name;
}

}  // namespace stockade
