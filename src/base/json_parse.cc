#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"

namespace stockade {
namespace {

// Receives the parser's events. Without `build` it keeps nothing but the depth.
class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit TreeBuilder(bool build) : build_(build) {}

  Result<Json> Read(std::string_view text) {
    // The parser would skip a byte-order mark, and take a NUL for the end of the text.
    if (text.starts_with("\xEF\xBB\xBF") || text.find('\0') != std::string_view::npos) {
      return Failure{ErrorCode::kInvalid, "invalid JSON: it holds a NUL or a byte-order mark"};
    }
    if (!nlohmann::json::sax_parse(text, this)) return Failure{ErrorCode::kInvalid, problem_};
    return std::move(root_);
  }

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override {
    return value <= std::numeric_limits<int64_t>::max() ? Add(value) : RefuseInteger();
  }
  bool number_float(number_float_t value, const string_t& text) override {
    return text.find_first_of(".eE") != std::string::npos ? Add(value) : RefuseInteger();
  }
  bool string(string_t& value) override { return !build_ || Add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& name) override {
    if (build_) open_.back().object()->emplace_back(std::move(name), nullptr);
    return true;
  }
  bool start_object(size_t /*size*/) override { return Open(Json::Object()); }
  bool start_array(size_t /*size*/) override { return Open(Json::Array()); }
  bool end_object() override { return HasUniqueKeys(*open_.back().object()) && Close(); }
  bool end_array() override { return Close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view what = error.what();
    return Refuse(Concat("invalid JSON: ", Abbreviate(what.substr(what.find("] ") + 2), 200)));
  }

 private:
  bool Refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  bool RefuseInteger() { return Refuse("a JSON integer does not fit in 64 bits"); }

  bool Add(Json value) {
    if (!build_) return true;
    if (++nodes_ > Json::kMaxNodes) {
      return Refuse(Concat("the JSON has more than ", Json::kMaxNodes, " values"));
    }
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Json::Array* items = open_.back().array()) {
      items->push_back(std::move(value));
    } else {
      open_.back().object()->back().second = std::move(value);
    }
    return true;
  }

  bool Open(Json container) {
    if (open_.size() == Json::kMaxDepth) {
      return Refuse(Concat("the JSON is nested deeper than ", Json::kMaxDepth, " levels"));
    }
    open_.push_back(std::move(container));
    return true;
  }

  bool Close() {
    Json container = std::move(open_.back());
    open_.pop_back();
    return Add(std::move(container));
  }

  bool HasUniqueKeys(const Json::Object& members) {
    std::vector<std::string_view> keys;
    keys.reserve(members.size());
    for (const auto& member : members) keys.emplace_back(member.first);
    std::ranges::sort(keys);
    const auto twice = std::ranges::adjacent_find(keys);
    return twice == keys.end() ||
           Refuse(Concat("the key \"", Abbreviate(*twice, 80), "\" appears twice"));
  }

  const bool build_;
  std::vector<Json> open_;
  Json root_;
  size_t nodes_ = 0;
  std::string problem_;
};

}  // namespace

Result<Json> Json::Parse(std::string_view text) { return TreeBuilder(true).Read(text); }

Result<Json::Raw> Json::Check(std::string text) {
  STOCKADE_CHECK(TreeBuilder(false).Read(text));
  // In valid JSON these stand only between tokens, where they could break a line of JSON Lines.
  std::ranges::replace_if(text, [](char space) { return space == '\n' || space == '\r'; }, ' ');
  return Raw{std::move(text)};
}

}  // namespace stockade
