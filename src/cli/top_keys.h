// Turns what a terminal sends into the keys that `stockade top` knows.
#ifndef STOCKADE_CLI_TOP_KEYS_H_
#define STOCKADE_CLI_TOP_KEYS_H_

#include <cstdint>
#include <optional>
#include <string>

namespace stockade::top {

enum class Key : uint8_t {
  kOther,
  kUp,
  kDown,
  kPageUp,
  kPageDown,
  kHome,
  kEnd,
  kKill,
  kYes,
  kQuit,
  kSuspend,
};

class KeyReader {
 public:
  // Gives nothing within an escape sequence. Its first byte counts as a key, which it may be.
  std::optional<Key> Add(char byte);

 private:
  std::string sequence_;
};

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_KEYS_H_
