// Finds where a log's chain ends, by reading the file backwards.
#ifndef STOCKADE_GATE_AUDIT_TAIL_H_
#define STOCKADE_GATE_AUDIT_TAIL_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "gate/audit_format.h"

namespace stockade {

struct AuditTail {
  AuditHead head;                 // The last whole record.
  std::string closing;            // What must be written first, to end the last line.
  std::vector<std::string> torn;  // The hashes of the torn lines after `head`, once closed.
};

// Of the first `size` bytes of `file`. Fails if they end in neither a record nor a torn one.
Result<AuditTail> ReadAuditTail(int file, int64_t size);

}  // namespace stockade

#endif  // STOCKADE_GATE_AUDIT_TAIL_H_
