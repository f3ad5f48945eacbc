// Hides the literal values of secrets. Each of their bytes becomes "*", so no length changes.
#ifndef STOCKADE_GATE_REDACTOR_H_
#define STOCKADE_GATE_REDACTOR_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"

namespace stockade {

// For one stream. `secrets` must outlive it.
class Redactor {
 public:
  Redactor() = default;
  explicit Redactor(std::span<const std::string> secrets)
      : Redactor(secrets, {secrets.begin(), secrets.end()}) {}
  // Only the start of an `awaited` secret is held back. Whoever both feeds a stream and sees what
  // comes out could tell a secret from that, a byte at a time. Of any other secret that spans two
  // feeds, only the later part is hidden.
  Redactor(std::span<const std::string> secrets, std::vector<std::string> awaited)
      : secrets_(secrets), awaited_(std::move(awaited)) {}
  static Redactor WithoutDelay(std::span<const std::string> secrets) { return {secrets, {}}; }

  bool empty() const { return secrets_.empty(); }
  bool awaits() const { return !awaited_.empty(); }

  // What is safe to pass on so far. Only an end that could begin a secret is held back.
  std::string Feed(std::string_view bytes);
  // What was held back, at the stream's end.
  std::string Flush();

  // These are for whole texts, and leave the stream alone.
  std::string Redact(std::string text) const;
  // Every key and string, in raw parts too.
  Json RedactJson(Json value) const;

 private:
  void RedactKeys(Json::Object& members) const;
  Json RedactRaw(Json value) const;

  std::span<const std::string> secrets_;
  std::vector<std::string> awaited_;
  std::string open_;  // The end of the stream, as far as it could begin a secret.
  std::string held_;  // The end of that which was not passed on, masked.
};

}  // namespace stockade

#endif  // STOCKADE_GATE_REDACTOR_H_
