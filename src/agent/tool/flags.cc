#include "agent/tool/flags.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "agent/tool/schema_view.h"
#include "base/base64.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

Json Tagged(std::string_view type, Json value) {
  return Json::Object{{"$type", type}, {"value", std::move(value)}};
}

// Also takes what shells and `bc` print, such as 007 and .5.
std::optional<Json> NumberIn(std::string_view word) {
  const std::string sign = word.starts_with('-') ? "-" : "";
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  if (word.empty() || word.find_first_not_of("0123456789.eE+-") != std::string_view::npos ||
      word.find_first_of("eE+-") == 0) {
    return std::nullopt;
  }
  std::string text = Concat("0", word);
  text.erase(0, std::min(text.find_first_not_of('0'), text.find_first_of(".eE") - 1));
  if (text.empty()) text = "0";
  const Result<Json> number = Json::Parse(sign + text);
  if (text.find_first_not_of("0123456789") == std::string::npos &&
      (!number.ok() || number->IntegerOr(0) > Json::kMaxPlainInteger ||
       number->IntegerOr(0) < -Json::kMaxPlainInteger)) {
    return Tagged("int", sign + text);
  }
  return number.ok() ? std::optional(*number) : std::nullopt;
}

Json ValueOf(const SchemaView& schema, const std::string& word) {
  if (schema.Allows("bytes")) return Tagged("bytes", EncodeBase64(word));
  if (schema.Allows("decimal") && NumberIn(word)) return Tagged("decimal", word);
  // Where a string will do, 007 and true are strings. A list of values is taken at its word.
  const Json::Array* listed = schema["enum"].array();
  if (schema.Allows("string") && (!listed || std::ranges::count(*listed, Json(word)) > 0)) {
    return word;
  }
  if (schema.Allows("integer") || schema.Allows("number")) {
    if (std::optional<Json> number = NumberIn(word)) return *std::move(number);
  }
  if (Result<Json> parsed = Json::Parse(word); parsed.ok()) {
    const std::string_view type = TypeNameOf(*parsed);
    const bool is_compound = type == "array" || type == "object";
    if (schema.Allows(type) || (type != "string" && (is_compound || schema.types().empty()))) {
      return *std::move(parsed);
    }
  }
  for (const std::string_view type : {"datetime", "date", "time"}) {
    if (schema.Allows(type)) return Tagged(type, word);
  }
  return word;
}

class Flags {
 public:
  Flags(const Json& parameters, Json named)
      : root_(parameters, parameters), named_(std::move(named)) {}

  Result<Json> Read(std::span<const std::string> words) {
    bool only_positional = false;
    while (!words.empty()) {
      const std::string& word = words.front();
      words = words.subspan(1);
      if (only_positional || !word.starts_with("--")) {
        STOCKADE_CHECK(AddPositional(word));
      } else if (word == "--") {
        only_positional = true;
      } else {
        STOCKADE_CHECK(ReadFlag(word.substr(2), words));
      }
    }
    return Json::Object{{"args", std::move(positional_)}, {"kwargs", std::move(named_)}};
  }

 private:
  // --max-results also finds max_results.
  std::string NameFor(std::string flag) const {
    if (root_["properties"].Find(flag) != nullptr) return flag;
    std::string other = flag;
    std::ranges::replace(other, '-', '_');
    return root_["properties"].Find(other) != nullptr ? other : flag;
  }

  SchemaView SchemaFor(std::string_view name) const {
    const Json* listed = root_["properties"].Find(name);
    return root_.Of(listed != nullptr ? *listed : root_["additionalProperties"]);
  }

  Status ReadFlag(const std::string& flag, std::span<const std::string>& rest) {
    const size_t equals = flag.find('=');
    const std::string name = NameFor(flag.substr(0, equals));
    if (equals != std::string::npos) return Add(name, flag.substr(equals + 1));
    if (name.starts_with("no-") && root_["properties"].Find(name) == nullptr) {
      const std::string negated = NameFor(name.substr(3));
      if (SchemaFor(negated).Allows("boolean")) return Set(negated, false);
    }
    const bool has_truth = !rest.empty() && (rest.front() == "true" || rest.front() == "false");
    const SchemaView schema = SchemaFor(name);
    const bool is_switch = std::ranges::all_of(
        schema.types(), [](std::string_view type) { return type == "boolean" || type == "null"; });
    const bool stands_alone = rest.empty() || rest.front().starts_with("--");
    if (schema.Allows("boolean") ? !has_truth && (is_switch || stands_alone)
                                 : schema.types().empty() && stands_alone) {
      return Set(name, true);
    }
    if (rest.empty()) return Failure{ErrorCode::kInvalid, Concat("--", flag, " needs a value")};
    const std::string& word = rest.front();
    rest = rest.subspan(1);
    return Add(name, word);
  }

  Result<Json> Convert(const SchemaView& schema, const std::string& word) const {
    if (!schema.Allows("bytes") && !IsUtf8(word)) {
      return Failure{ErrorCode::kInvalid, "an argument is not valid UTF-8"};
    }
    Json value = ValueOf(schema, word);
    const bool is_item = schema.Allows("array") && !schema.Allows(TypeNameOf(value));
    return is_item ? Json(Json::Array{ValueOf(schema.Of(schema["items"]), word)}) : value;
  }

  Status Add(const std::string& name, const std::string& word) {
    STOCKADE_TRY(Json value, Convert(SchemaFor(name), word));
    Json* earlier = named_.Find(name);
    if (earlier == nullptr || earlier->array() == nullptr || value.array() == nullptr) {
      return Set(name, std::move(value));
    }
    for (Json& item : *value.array()) earlier->array()->push_back(std::move(item));
    return {};
  }

  Status Set(const std::string& name, Json value) {
    if (named_.Find(name) != nullptr) {
      return Failure{ErrorCode::kInvalid, Concat("--", name, " is given twice")};
    }
    named_.Set(name, std::move(value));
    return {};
  }

  Status AddPositional(const std::string& word) {
    const Json::Object* properties = root_["properties"].object();
    const bool listed = properties != nullptr && positional_.size() < properties->size();
    STOCKADE_TRY(Json value,
                 Convert(SchemaFor(listed ? (*properties)[positional_.size()].first : ""), word));
    positional_.push_back(std::move(value));
    return {};
  }

  SchemaView root_;
  Json named_;
  Json::Array positional_;
};

}  // namespace

Result<Json> ReadFlags(const Json& parameters, std::span<const std::string> words, Json named) {
  if (named.object() == nullptr) {
    return Failure{ErrorCode::kInvalid, "the arguments must be one JSON object"};
  }
  return Flags(parameters, std::move(named)).Read(words);
}

}  // namespace stockade::agent
