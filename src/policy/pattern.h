#ifndef STOCKADE_POLICY_PATTERN_H_
#define STOCKADE_POLICY_PATTERN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace stockade {

// A regular expression in RE2's syntax, which matches in linear time.
class Pattern {
 public:
  enum class Mode : uint8_t {
    kExact,
    kLoose,  // Ignores letter case, and lets "." match a newline.
  };

  // Fails with kPolicy and RE2's reason.
  static Result<Pattern> Compile(std::string_view expression, Mode mode = Mode::kExact);

  bool MatchesWhole(std::string_view text) const;
  bool MatchesPart(std::string_view text) const;
  // The first part of `text` that matches.
  std::optional<std::string_view> Find(std::string_view text) const;

 private:
  explicit Pattern(std::shared_ptr<const re2::RE2> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_PATTERN_H_
