// A part of the cache that holds folders by id, for any number of processes at once.
//
// A folder never moves, and exists once a link with its id leads there. Whoever builds or uses a
// folder holds a shared lock on it. A folder with neither link nor lock is rubbish: what an
// interrupted build, or a removal, has left.
#ifndef STOCKADE_ENVIRONMENT_STORE_H_
#define STOCKADE_ENVIRONMENT_STORE_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "environment/host.h"

namespace stockade::environment {

struct Stored {
  std::string link;
  std::string folder;
  std::string vital;  // A path without which it is damaged.
  Json manifest;      // The folder's manifest.json, which says when it was "created".
  std::shared_ptr<const Fd> lease;
  bool built = false;  // By this call, rather than found.

  std::string id() const { return NameIn(link); }
  // Whether it has not been removed since.
  bool IsCurrent() const;
};

struct Store {
  using Work = std::function<Status(const std::string& folder)>;

  static std::string IdOf(std::string_view content);
  // For a manifest's "created".
  static std::string Now();
  // Later callers no longer find it. Returns whether its files are gone too: they stay while they
  // are in use, until a later listing or building sweeps them.
  static Result<bool> Remove(Stored stored);

  std::optional<Stored> Find(const std::string& id) const;
  // Finds it, or waits for it, or has `fill` build it in an empty folder.
  Result<Stored> Obtain(const std::string& id, const Context& context, const Work& fill) const;
  // Lends `work` an empty folder beside the stored ones, to one caller at a time for each `id`.
  Status WithScratch(const std::string& id, const Context& context, const Work& work) const;
  // The oldest first.
  std::vector<Stored> List() const;

  std::string_view part;     // Of the cache.
  std::string_view vital;    // See Stored, but within the folder.
  std::string_view waiting;  // What to say while another has the turn.
};

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_STORE_H_
