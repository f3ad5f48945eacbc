#include "policy/pattern.h"

#include <re2/re2.h>

#include "base/text.h"

namespace stockade {

Result<Pattern> Pattern::Compile(std::string_view expression, Mode mode) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_case_sensitive(mode == Mode::kExact);
  options.set_dot_nl(mode == Mode::kLoose);
  auto compiled = std::make_shared<const RE2>(std::string(expression), options);
  if (!compiled->ok()) {
    return Failure{ErrorCode::kPolicy, EscapeForTerminal(Abbreviate(compiled->error(), 200))};
  }
  return Pattern(std::move(compiled));
}

bool Pattern::MatchesWhole(std::string_view text) const {
  return RE2::FullMatch({text.data(), text.size()}, *compiled_);
}

bool Pattern::MatchesPart(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

std::optional<std::string_view> Pattern::Find(std::string_view text) const {
  re2::StringPiece found;
  if (!compiled_->Match({text.data(), text.size()}, 0, text.size(), re2::RE2::UNANCHORED, &found,
                        1)) {
    return std::nullopt;
  }
  return std::string_view(found.data(), found.size());
}

}  // namespace stockade
