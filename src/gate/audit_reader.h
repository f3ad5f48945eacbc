// Reads an audit log from its start, a line at a time, and checks the chain on the way.
#ifndef STOCKADE_GATE_AUDIT_READER_H_
#define STOCKADE_GATE_AUDIT_READER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "gate/audit_format.h"

namespace stockade {

struct AuditBreak {
  int64_t line = 0;  // From 1. It is 0 when the chain is whole but lacks the expected head.
  std::string reason;
};

// Of the log up to its first break.
struct AuditReport {
  AuditHead head;  // Its seq is the number of records.
  int64_t torn_lines = 0;
  std::optional<int64_t> expected_head_seq;
  std::optional<AuditBreak> broken;
};

struct AuditLine {
  int64_t number = 0;
  const Json* record = nullptr;  // Null if the line is torn or damaged.
  bool torn = false;
  const AuditBreak* first_break = nullptr;  // If it is at this line.
};

// `expected_head` is a hash in lower case, which some record must have: the log may have grown
// since it was noted. With `visit`, reading goes on past a break. Fails only if the file cannot be
// read.
Result<AuditReport> ReadAuditLog(const std::string& path,
                                 std::optional<std::string_view> expected_head = std::nullopt,
                                 const std::function<void(const AuditLine&)>& visit = nullptr);

}  // namespace stockade

#endif  // STOCKADE_GATE_AUDIT_READER_H_
