// Conditions on a tool's arguments.
#ifndef STOCKADE_POLICY_CONSTRAINT_H_
#define STOCKADE_POLICY_CONSTRAINT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "policy/number.h"

namespace stockade {

// The third answer is what makes both uses fail closed: a call is allowed only on kYes, and skips
// approval only on kNo. It is given for a value that cannot be compared (another type, NaN, none),
// and for text that would match but for letter case or space around it.
enum class Match : uint8_t { kNo, kUnsure, kYes };

// Steps from a tool's arguments to one of their parts: a field's name, or none for a list's items.
using ArgumentPath = std::vector<std::optional<std::string>>;

// Values on the two sides of a constraint's edge. A side is empty if no value was found for it.
struct Edges {
  Json::Array inside;   // They match.
  Json::Array outside;  // They surely do not.
  // Some part of the constraint has no value in `outside` that it alone keeps out.
  bool partial = false;
};

class Constraint {
 public:
  virtual ~Constraint() = default;

  // A missing value is null.
  virtual Match Test(const Json& value) const = 0;
  // Words that can follow "must be" or "is".
  virtual std::string Describe() const = 0;
  // The values resemble `seed` where they can, so that they still meet the constraints that it
  // does.
  virtual Edges FindEdges(const Json& seed) const = 0;
  // Adds the parts of the value at `from` that this looks into, to be checked against a schema.
  virtual void ListPaths(const ArgumentPath& /*from*/, std::vector<ArgumentPath>& /*paths*/) const {
  }
};

using ConstraintPtr = std::shared_ptr<const Constraint>;

namespace constraint {

enum class Quantifier : uint8_t { kAll, kAny };
enum class Place : uint8_t { kStart, kEnd, kAnywhere };

// What a list of allowed or forbidden values can hold.
struct Literals {
  std::vector<std::string> strings;
  std::vector<Number> numbers;
  std::vector<bool> booleans;
  bool null = false;
};

// Of single values. `relation` is "<", "<=", ">" or ">=".
ConstraintPtr Compare(std::string_view relation, Number bound);
ConstraintPtr OneOf(const Literals& allowed);
ConstraintPtr NoneOf(const Literals& forbidden);
ConstraintPtr HasText(Place place, std::vector<std::string> any_of);
Result<ConstraintPtr> Matches(std::string_view expression);
Result<ConstraintPtr> Under(std::string_view folder);
ConstraintPtr MaxLength(int64_t length);

// Of other constraints.
ConstraintPtr Combine(Quantifier quantifier, std::vector<ConstraintPtr> parts);
ConstraintPtr Items(Quantifier quantifier, ConstraintPtr item);
ConstraintPtr Field(std::vector<std::string> path, ConstraintPtr field);
// Answers `when_missing` for a missing or null value.
ConstraintPtr Optional(Match when_missing, ConstraintPtr present);

}  // namespace constraint
}  // namespace stockade

#endif  // STOCKADE_POLICY_CONSTRAINT_H_
