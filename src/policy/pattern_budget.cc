#include "policy/pattern_budget.h"

#include <re2/re2.h>

#include "base/text.h"
#include "policy/node.h"

namespace stockade {
namespace {

constexpr size_t kMaxText = 16 << 10;
constexpr size_t kMaxSteps = 50'000;

}  // namespace

// One that is no valid expression passes: whoever compiles it for use says what is wrong.
Status PatternBudget::Spend(std::string_view expression) {
  text_ += expression.size() + 1;
  if (text_ <= kMaxText) {
    re2::RE2::Options options(re2::RE2::Quiet);
    options.set_max_mem(kMaxSteps * 16);
    const re2::RE2 compiled({expression.data(), expression.size()}, options);
    if (compiled.ok()) steps_ += compiled.ProgramSize();
    if (compiled.error_code() != re2::RE2::ErrorPatternTooLarge && steps_ <= kMaxSteps) return {};
  }
  return Failure{
      ErrorCode::kPolicy,
      Concat("with ", Quoted(expression), ", the regular expressions are too large for a server")};
}

Status PatternBudget::SpendOnPolicy(const Node& node) {
  if (node.key == "matches") {
    STOCKADE_CHECK(Spend(node.text));
    for (const Node& item : node.children) STOCKADE_CHECK(Spend(item.text));
  }
  for (const Node& child : node.children) STOCKADE_CHECK(SpendOnPolicy(child));
  return {};
}

Status PatternBudget::SpendOnSchemas(const Json& value) {
  if (const Json::Array* items = value.array()) {
    for (const Json& item : *items) STOCKADE_CHECK(SpendOnSchemas(item));
  }
  if (value.object() == nullptr) return {};
  if (const std::string* pattern = value["pattern"].string()) STOCKADE_CHECK(Spend(*pattern));
  if (const Json::Object* by_pattern = value["patternProperties"].object()) {
    for (const auto& [pattern, schema] : *by_pattern) STOCKADE_CHECK(Spend(pattern));
  }
  for (const auto& [name, inner] : *value.object()) STOCKADE_CHECK(SpendOnSchemas(inner));
  return {};
}

}  // namespace stockade
