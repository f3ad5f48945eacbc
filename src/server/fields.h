#ifndef STOCKADE_SERVER_FIELDS_H_
#define STOCKADE_SERVER_FIELDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

namespace stockade::server {

// Reads the members of a request's object. A member that is null counts as absent. After a fault
// the readers give empty values, so call one of the checks before any value is acted on.
class Fields {
 public:
  // The object, and the names that are asked for, must outlive it.
  explicit Fields(const Json& object) : object_(object) {}

  std::string Text(std::string_view name);  // It must be there.
  std::string Text(std::string_view name, std::string_view usual);
  bool Flag(std::string_view name);
  std::optional<int64_t> Whole(std::string_view name);
  std::optional<Duration> Seconds(std::string_view name);
  std::vector<std::string> Texts(std::string_view name);
  Json TextsByName(std::string_view name);    // An object.
  const Json& Object(std::string_view name);  // Or null.

  // The first fault, as kInvalid.
  Status Check() const { return fault_; }
  // The same, and a member that nobody has asked for is one too.
  Status CheckAll() const;

 private:
  const Json& Take(std::string_view name, bool (*fits)(const Json&), std::string_view what);

  const Json& object_;
  Names asked_;
  Status fault_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_FIELDS_H_
