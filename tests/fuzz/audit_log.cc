// A log, as `audit verify`, `policy suggest` and a writer that goes on with it read it.
#include "gate/audit_log.h"

#include "base/text.h"
#include "fuzz/fuzzing.h"
#include "gate/audit_reader.h"
#include "gate/suggester.h"
#include "policy/made_up_host.h"
#include "policy/write_toml.h"

namespace stockade {

void Try(std::string_view input) {
  const Fd file = FileWith(input);
  const std::string path = Concat("/proc/self/fd/", file.get());
  Suggester suggester;
  const AuditReport before = Must(ReadAuditLog(path, {}, [&suggester](const AuditLine& line) {
    if (line.record != nullptr) suggester.Add(*line.record);
  }));
  MadeUpHost host;
  host.variables["FILL_IN_THE_URL"] = "postgresql://u@db.test/d";
  Require(host.Parse(WriteToml(suggester.Finish().policy)).ok(), "a suggestion is a policy");

  const auto log = AuditLog::Open(path);
  const bool appended = log.ok() && (*log)->Append(WallTime(), "box", "note", {}).ok();
  Require(Must(ReadFile(path, SIZE_MAX)).starts_with(input), "a writer only adds");
  if (before.broken) return;
  Require(appended, "a sound log can be continued");
  Require(!Must(ReadAuditLog(path, before.head.hash)).broken, "a sound log stays sound");
}

}  // namespace stockade
