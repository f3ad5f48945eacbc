// Which names a statement may use. The parser cannot tell what a name stands for, so this is
// built from the policy and from the database's catalog, as it is when the session starts.
#ifndef STOCKADE_EGRESS_POSTGRES_VOCABULARY_H_
#define STOCKADE_EGRESS_POSTGRES_VOCABULARY_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace stockade::postgres {

class Vocabulary {
 public:
  // Each of its rows has the four texts of a Fact.
  static std::string_view CatalogQuery();

  struct Fact {
    // "path": `schema` is on the search path. "limit": the database has set the timeout `name`.
    // "field": the function can be called with one argument, so `x.function` may call it.
    // "own": the function is on the search path, and is neither built in nor an extension's.
    // "other": it is on the search path. "operator" and "cast": using `name` may call it.
    std::string_view kind;
    std::string_view name;
    std::string_view schema;
    std::string_view function;
  };

  // `functions` are the policy's.
  explicit Vocabulary(std::span<const std::string> functions)
      : granted_(functions.begin(), functions.end()) {}

  // The path comes first.
  void Learn(const Fact& fact);

  // Each gives the function that this might call and that is not allowed, if there is one.
  // `schema` is empty if none was written.
  using Culprit = std::optional<std::string>;
  Culprit Call(std::string_view schema, std::string_view name) const;
  Culprit Field(std::string_view name) const;
  Culprit Operator(std::string_view name) const { return Find(operators_, name); }
  Culprit Cast(std::string_view type) const { return Find(casts_, type); }

  bool IsOnPath(std::string_view schema) const { return path_.contains(schema); }
  bool IsLimit(std::string_view setting) const { return limits_.contains(setting); }

 private:
  using Set = std::set<std::string, std::less<>>;
  using Culprits = std::map<std::string, std::string, std::less<>>;

  static Culprit Find(const Culprits& culprits, std::string_view name);
  bool Allows(std::string_view schema, std::string_view name) const;

  Set granted_;
  Set path_ = {"pg_catalog"};
  Set limits_;
  Set reachable_;    // Allowed functions on the path, by their bare names.
  Culprits rivals_;  // Forbidden ones that a bare name may find instead.
  Culprits fields_;
  Culprits operators_;
  Culprits casts_;
};

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_VOCABULARY_H_
