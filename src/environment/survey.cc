#include "environment/survey.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "base/text.h"
#include "environment/cache.h"
#include "environment/view.h"
#include "gate/sha256.h"

namespace stockade::environment {
namespace {

constexpr std::string_view kPart = "interpreters";

int64_t Nanoseconds(const timespec& time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; }

struct Stamp {
  std::string text = "@";
  int64_t latest = 0;
};

Stamp StampOf(const Strings& sources) {
  Stamp stamp;
  for (const std::string& path : sources) {
    struct stat status{};
    stat(path.c_str(), &status);
    stamp.text += Concat(status.st_ino, ',', status.st_size, ',', Nanoseconds(status.st_ctim), ' ');
    stamp.latest = std::max(stamp.latest, Nanoseconds(status.st_ctim));
  }
  return stamp;
}

std::string FileNameFor(const std::string& program, const Context& context) {
  std::string question = Concat(program, '\0', context.scripts);
  for (const char* name : {"HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "LD_LIBRARY_PATH"}) {
    question += Concat('\0', Variable(name));
  }
  return Concat('/', Sha256(question).substr(0, 32), ".json");
}

Survey Read(const Json& record) {
  return {.whole = FromJson(record["whole"]),
          .bare = FromJson(record["bare"]),
          .identity = std::string(record["identity"].StringOr("")),
          .sources = StringsOf(record["sources"]),
          .stamp = std::string(record["stamp"].StringOr(""))};
}

Json Written(const Survey& survey) {
  return Json::Object{{"whole", ToJson(survey.whole)},
                      {"bare", ToJson(survey.bare)},
                      {"identity", survey.identity},
                      {"sources", Json::Array(survey.sources.begin(), survey.sources.end())},
                      {"stamp", survey.stamp}};
}

}  // namespace

std::string StateOf(const Strings& paths) { return StampOf(paths).text; }

bool Survey::IsCurrent() const { return sources.empty() || StampOf(sources).text == stamp; }

Result<Survey> Remembered(const std::string& program, const Context& context,
                          const std::function<Result<Survey>()>& take) {
  const std::string name = FileNameFor(program, context);
  for (const std::string& folder : ReadableCaches(kPart)) {
    Survey known = Read(ReadRecord(folder + name));
    if (!known.sources.empty() && known.IsCurrent()) return known;
  }

  timespec start{};
  clock_gettime(CLOCK_REALTIME_COARSE, &start);  // The clock of files.
  STOCKADE_TRY(Survey survey, take());
  survey.sources.insert(survey.sources.end(), {program, "/proc/self/exe"});
  const Stamp stamp = StampOf(survey.sources);
  timespec end{};
  clock_gettime(CLOCK_REALTIME, &end);
  // What changed meanwhile may have been missed. Without a stamp, the answer serves only once.
  if (stamp.latest >= Nanoseconds(start) && stamp.latest <= Nanoseconds(end)) return survey;
  survey.stamp = stamp.text;

  // A version manager's shim may lead elsewhere next time, with no file of ours to show it.
  if (RealPath(program) != RealPath(survey.whole.python + survey.whole.node)) return survey;
  if (const Result<std::string> folder = WritableCache(kPart); folder.ok()) {
    (void)WriteRecord(*folder + name, Written(survey));
  }
  return survey;
}

}  // namespace stockade::environment
