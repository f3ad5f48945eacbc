#include "environment/image_names.h"

#include <fcntl.h>

#include <optional>

#include "base/fd.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/find_socket.h"
#include "environment/command.h"

namespace stockade::environment {
namespace {

using engine::Engine;

constexpr const char* kPullLimit = "1h";
// The origin of the user's own image. That of one which we had the engine pull is its id.
constexpr std::string_view kOwn = "own";

// An engine that is there but fails is an error: it may have its own image of that name.
std::optional<Engine> FindEngine(const Context& context) {
  const Result<std::string> socket = engine::FindSocket();
  if (!socket.ok() || !Exists(*socket)) return std::nullopt;
  return Engine({.socket = *socket, .lifeline = context.stop});
}

// Empty if the engine does not have it. Podman leaves the algorithm out.
Result<std::string> IdIn(const Engine& engine, const std::string& name) {
  STOCKADE_TRY(const std::optional<Json> facts, engine.InspectImage(name));
  const std::string_view id = facts ? (*facts)["Id"].StringOr("") : "";
  return Concat(id.empty() || id.starts_with("sha256:") ? "" : "sha256:", id);
}

// By its id, since a name may move meanwhile, and one without a tag would save every tag.
Result<FetchedImage> Save(const Engine& engine, const std::string& id, std::string_view origin,
                          const std::string& scratch) {
  FetchedImage saved{.path = scratch + "/saved.tar", .origin = std::string(origin)};
  const Fd file(open(saved.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInternal, Concat("cannot make ", saved.path));
  STOCKADE_CHECK(engine.Save(id, file.get()));
  return saved;
}

Result<FetchedImage> PullAndSave(const Engine& engine, const std::string& name,
                                 const std::string& scratch) {
  ShowProgress(Concat("Pulling ", name));
  STOCKADE_CHECK(engine.Pull(name));
  STOCKADE_TRY(const std::string id, IdIn(engine, name));
  if (id.empty()) return Failure{ErrorCode::kInternal, "the engine pulled it, and then had none"};
  return Save(engine, id, id, scratch);
}

// Engines ignore a tag beside a digest, but skopeo refuses it.
std::string WithoutNeedlessTag(std::string name) {
  const size_t digest = name.find('@');
  const size_t tag = name.find(':', name.rfind('/', digest) + 1);
  return digest != std::string::npos && tag < digest ? name.erase(tag, digest - tag) : name;
}

// From its last line: time="…" level=fatal msg="REASON"
std::string ReasonIn(const std::string& complaint) {
  constexpr std::string_view kField = "msg=";
  const size_t start = complaint.rfind(kField);
  if (start == std::string::npos) return complaint;
  const std::string quoted = complaint.substr(start + kField.size());
  const Result<Json> reason = Json::Parse(quoted);
  return reason.ok() ? std::string(reason->StringOr(quoted)) : quoted;
}

Result<FetchedImage> Copy(const std::string& skopeo, const std::string& name,
                          const std::string& scratch, const Context& context) {
  ShowProgress(Concat("Pulling ", name));
  FetchedImage copied{.path = scratch + "/layout"};
  const Result<std::string> ran = Run(
      {.arguments = {skopeo, "--override-os=linux", "--override-arch=amd64",
                     Concat("--command-timeout=", kPullLimit), "copy", "--remove-signatures",
                     "docker://" + WithoutNeedlessTag(name), Concat("oci:", copied.path, ":it")},
       .patient = true,
       .on_line = ShowProgress},
      context);
  if (ran.ok()) return copied;
  return Failure{ran.failure().code, "skopeo cannot pull it: " + ReasonIn(ran.failure().message)};
}

}  // namespace

Result<FetchedImage> FetchImage(const std::string& name, std::string_view earlier_origin,
                                const std::string& scratch, const Context& context) {
  const std::optional<Engine> engine = FindEngine(context);
  if (engine) {
    STOCKADE_TRY(const std::string id, IdIn(*engine, name));
    if (!id.empty()) {
      return id == earlier_origin ? PullAndSave(*engine, name, scratch)
                                  : Save(*engine, id, kOwn, scratch);
    }
  }
  if (earlier_origin == kOwn) {
    return Failure{ErrorCode::kTierUnavailable,
                   "it came from a container engine, and none has it now: start that engine, or "
                   "`stockade image remove` it to have it pulled from a registry"};
  }
  // It knows the user's credentials, which the engine would have to be given.
  if (const std::string skopeo = FindProgram("skopeo"); !skopeo.empty()) {
    return Copy(skopeo, name, scratch, context);
  }
  if (engine) return PullAndSave(*engine, name, scratch);
  return Failure{ErrorCode::kTierUnavailable,
                 "it is not in the cache, and nothing here can pull it: install skopeo, start "
                 "Docker or Podman, or give the path of an archive"};
}

}  // namespace stockade::environment
