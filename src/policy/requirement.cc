#include "policy/requirement.h"

#include <re2/re2.h>

#include <set>
#include <string_view>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxRequirements = 1000;

class Grammar {
 public:
  Result<std::string> Parse(const std::string& text) const {
    const auto refuse = [&text](std::string_view problem) {
      return Failure{ErrorCode::kPolicy, Concat(Quoted(text), problem)};
    };
    // Not quoted, as a URL may hold a password.
    if (text.find("://") != std::string::npos) {
      return Failure{ErrorCode::kPolicy,
                     "URLs are not allowed; name the package, and put its index in pip's "
                     "configuration"};
    }
    if (Trim(text).starts_with('-')) {
      return refuse(" is an option; list packages only, and put options in pip's configuration");
    }
    if (RE2::PartialMatch(text, path_)) {
      return refuse(" is a path; name the package, and give pip its folder as find-links");
    }
    std::string name;
    std::string extras;
    std::string versions;
    std::string marker;
    if (!RE2::FullMatch(text, whole_, &name, &extras, &versions, &marker)) {
      return refuse(R"( is no requirement; write one an entry, such as "pandas" or "pandas>=2.2")");
    }
    return Concat(Normalised(name), extras.empty() ? "" : "[", Sorted(Normalised(extras)),
                  extras.empty() ? "" : "]", Sorted(ToLower(versions)), marker.empty() ? "" : "; ",
                  Trim(marker));
  }

 private:
  static std::string ListOf(std::string_view item) { return Concat(item, "(?: *, *", item, ")*"); }

  static std::string WholePattern() {
    constexpr std::string_view kName = "[[:alnum:]](?:[[:alnum:]._-]*[[:alnum:]])?";
    constexpr std::string_view kVersion = "(?:[<>]=?|[=!~]=|===) *[vV]?[0-9][[:alnum:].*+!_-]*";
    return Concat(" *(", kName, R"() *(?:\[ *()", ListOf(kName), R"() *\])? *()", ListOf(kVersion),
                  R"()? *(?:; *([[:alpha:]("'][[:alnum:] ()._<>=!~"'*+-]*))?)");
  }

  std::string Normalised(std::string_view names) const {
    std::string lower = ToLower(names);
    RE2::GlobalReplace(&lower, separators_, "-");
    return lower;
  }

  static std::string Sorted(std::string list) {
    std::erase(list, ' ');
    const Names items = Split(list, ',');
    return Join(std::set(items.begin(), items.end()), ",");
  }

  RE2 whole_{WholePattern()};
  RE2 separators_{"[._-]+"};
  RE2 path_{R"((?i)^ *[.~]|[/\\]|\.(whl|zip|tar|t[gbxl]z|tar\.[a-z0-9]+) *($|[;\[]))"};
};

}  // namespace

Result<std::vector<std::string>> ParseRequirements(const std::vector<std::string>& written) {
  if (written.size() > kMaxRequirements) {
    return Failure{ErrorCode::kPolicy, Concat("there are more than ", kMaxRequirements)};
  }
  const Grammar grammar;
  std::set<std::string> requirements;
  for (const std::string& text : written) {
    STOCKADE_TRY(std::string requirement, grammar.Parse(text));
    requirements.insert(std::move(requirement));
  }
  return std::vector<std::string>(requirements.begin(), requirements.end());
}

}  // namespace stockade
