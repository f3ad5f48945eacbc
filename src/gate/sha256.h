#ifndef STOCKADE_GATE_SHA256_H_
#define STOCKADE_GATE_SHA256_H_

#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;  // NOLINT(readability-identifier-naming): OpenSSL's name.

namespace stockade {

// In lower-case hexadecimal.
std::string Sha256(std::string_view bytes);

// The same, for bytes that come in parts.
class Sha256Stream {
 public:
  Sha256Stream();
  ~Sha256Stream();

  void Add(std::string_view bytes);
  std::string Finish();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_SHA256_H_
