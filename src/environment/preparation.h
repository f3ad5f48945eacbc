// Finds or makes all that an Environment shows. It blocks, perhaps for minutes.
#ifndef STOCKADE_ENVIRONMENT_PREPARATION_H_
#define STOCKADE_ENVIRONMENT_PREPARATION_H_

#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "environment/environment.h"
#include "environment/host.h"
#include "environment/images.h"
#include "environment/store.h"
#include "environment/survey.h"
#include "policy/policy.h"

namespace stockade::environment {

struct Request {
  static Request Of(const Policy& policy);

  std::optional<Strings> packages;  // If they are stated.
  std::string image;
  bool refresh = false;      // See ObtainImage.
  bool exact_stamp = false;  // See Environments::Make.
};

struct Preparation {
  // A few calls of stat.
  bool IsCurrent() const;

  std::shared_ptr<const Environment> environment;
  std::optional<Image> image;
  std::optional<Stored> packages;

  // What it rests on, of the host.
  Survey python;
  Survey node;
  Strings command_folders;
  std::string system;
};

Result<Preparation> Prepare(const Request& request, const Context& context);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_PREPARATION_H_
