#include "gate/tool_search.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "gate/signatures.h"

namespace stockade {
namespace {

constexpr size_t kMaxFound = 8;
// These bound the work that one call can cause.
constexpr size_t kMaxQuerySize = 200;
constexpr size_t kMaxWords = 12;
constexpr size_t kSearchedText = 1000;

// In lower case, and without the "s" of a plural.
std::set<std::string> WordsOf(std::string_view query) {
  std::string text = ToLower(query.substr(0, kMaxQuerySize));
  const auto separates = [](char one) {
    return static_cast<unsigned char>(one) < 0x80 && (one < 'a' || one > 'z') &&
           (one < '0' || one > '9');
  };
  std::ranges::replace_if(text, separates, ' ');
  std::set<std::string> words;
  for (std::string_view word : Split(text, ' ')) {
    if (word.size() > 3 && word.ends_with('s')) word.remove_suffix(1);
    if (word.size() > 1 && words.size() < kMaxWords) words.emplace(word);
  }
  return words;
}

size_t Score(const Tool& tool, const std::set<std::string>& words) {
  const std::string name = ToLower(tool.name);
  const std::string description = ToLower(tool.description.substr(0, kSearchedText));
  size_t score = 0;
  for (const std::string& word : words) {
    if (name.find(word) != std::string::npos) score += 3;
    if (description.find(word) != std::string::npos) score += 1;
  }
  return score;
}

}  // namespace

Json DescribeSearchTool() {
  const Json properties =
      Json::Object{{"query", Json::Object{{"type", "string"}, {"maxLength", kMaxQuerySize}}},
                   {"language", Json::Object{{"type", "string"},
                                             {"enum", Json::Array{"python", "javascript", "shell"}},
                                             {"default", "python"}}}};
  return Json::Object{
      {"name", kSearchTool},
      {"description",
       "Gives the signatures and rules of the tools that fit a name or a few words."},
      {"parameters",
       Json::Object{
           {"type", "object"}, {"properties", properties}, {"required", Json::Array{"query"}}}},
      {"returns", Json::Object{{"type", "string"}}}};
}

std::string SearchTools(const Toolset& toolset, std::string_view query, std::string_view language) {
  const std::set<std::string> words = WordsOf(query);
  std::vector<std::pair<size_t, const Tool*>> found;
  for (const Tool& tool : toolset.tools()) {
    if (!tool.allowed || tool.name == kSearchTool) continue;
    if (query == tool.name || query == GuestName(tool.name, GuestSyntax::kPython)) {
      return DeclareTools({&tool}, language);
    }
    if (const size_t score = Score(tool, words); score > 0) found.emplace_back(score, &tool);
  }
  if (found.empty()) return "No tool fits. Try other words, or a tool's name.\n";
  std::ranges::stable_sort(found, std::greater(), [](const auto& one) { return one.first; });
  std::vector<const Tool*> best;
  best.reserve(kMaxFound);
  for (size_t i = 0; i < std::min(found.size(), kMaxFound); ++i) best.push_back(found[i].second);
  return DeclareTools(best, language);
}

}  // namespace stockade
