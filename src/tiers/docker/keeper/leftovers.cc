#include "tiers/docker/keeper/leftovers.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <system_error>
#include <thread>
#include <vector>

#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade::docker {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwner = "stockade.owner";  // A process id, and when that process started.
constexpr const char* kPlace = "stockade.place";  // Where those two numbers have a meaning.
constexpr const char* kCreated = "stockade.created";
constexpr uint64_t kGraceSeconds = 600;
constexpr Duration kRemovalLimit = std::chrono::seconds(30);

std::string Place() {
  std::error_code error;
  return Concat(Trim(jail::ReadText("/proc/sys/kernel/random/boot_id")), ' ',
                fs::read_symlink("/proc/self/ns/pid", error).string(), ' ',
                fs::read_symlink("/proc/self/ns/time", error).string());
}

// Empty if /proc does not tell, and "ended" for a zombie.
std::string StartTime(pid_t process) {
  std::error_code error;
  if (fs::read_symlink("/proc/self", error) != Concat(getpid())) return "";
  const std::string text = jail::ReadText(Concat("/proc/", process, "/stat"));
  const std::vector fields = PartsOf(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() < 20) return "";
  return std::string(fields[0] == "Z" ? "ended" : fields[19]);
}

bool HasEnded(std::string_view owner) {
  const std::vector parts = PartsOf(owner, ' ');
  const auto process = static_cast<pid_t>(jail::LeadingNumber(owner).value_or(0));
  if (process <= 0) return false;
  if (kill(process, 0) != 0 && errno == ESRCH) return true;
  const std::string started = StartTime(process);
  return parts.size() == 2 && !started.empty() && started != parts[1];
}

bool IsAbandoned(const Json& labels, const std::string& place, bool running) {
  if (labels[kPlace].StringOr("") == place) return HasEnded(labels[kOwner].StringOr(""));
  const std::optional<uint64_t> created = jail::LeadingNumber(labels[kCreated].StringOr(""));
  return !running && created &&
         *created + kGraceSeconds < static_cast<uint64_t>(std::time(nullptr));
}

// The engine says 409 while it is removing a container itself, and while a volume is in use. Where
// its removal races with ours it may say 500, and succeed the next time.
bool Delete(const engine::Engine& engine, const std::string& target) {
  const Instant end = Clock().Now() + kRemovalLimit;
  for (int attempt = 0; Clock().Now() < end; ++attempt) {
    const Result<engine::Answer> answer = engine.Call("DELETE", target);
    if (!answer.ok() || answer->status == 404) return attempt > 0;
    if (answer->status != 409 && answer->status != 500) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(10 << std::min(attempt, 5)));
  }
  return true;
}

Json::Array ItemsOf(const Json& list) { return list.array() ? *list.array() : Json::Array(); }

}  // namespace

Json::Object OwnerLabels() {
  return {{kOwner, Concat(getpid(), ' ', StartTime(getpid()))},
          {kPlace, Place()},
          {kCreated, Concat(std::time(nullptr))}};
}

std::string VolumeName(const std::string& container, size_t number) {
  return Concat(container, '-', number);
}

bool RemoveContainer(const engine::Engine& engine, std::string_view name) {
  return Delete(engine, Concat("/containers/", name, "?force=1&v=1"));
}

bool RemoveVolume(const engine::Engine& engine, std::string_view name) {
  return Delete(engine, Concat("/volumes/", name));
}

void Sweep(const engine::Engine& engine) {
  const std::string place = Place();
  const std::string filter = "filters=" + engine::Escape(Concat(R"({"label":[")", kOwner, "\"]}"));
  const Result<Json> containers = engine.Require("list", "GET", "/containers/json?all=1&" + filter);
  if (!containers.ok()) return;
  for (const Json& container : ItemsOf(*containers)) {
    const std::string_view state = container["State"].StringOr("");
    if (IsAbandoned(container["Labels"], place, state == "running" || state == "paused")) {
      RemoveContainer(engine, container["Id"].StringOr(""));
    }
  }
  const Result<Json> volumes = engine.Require("list", "GET", "/volumes?" + filter);
  if (!volumes.ok()) return;
  for (const Json& volume : ItemsOf((*volumes)["Volumes"])) {
    // The engine itself refuses for one that is in use.
    if (IsAbandoned(volume["Labels"], place, false)) {
      (void)engine.Call("DELETE", Concat("/volumes/", volume["Name"].StringOr("")));
    }
  }
}

}  // namespace stockade::docker
