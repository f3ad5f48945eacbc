// Judges a statement's text. Whatever is not known to be harmless is refused.
#ifndef STOCKADE_EGRESS_POSTGRES_CHECKER_H_
#define STOCKADE_EGRESS_POSTGRES_CHECKER_H_

#include <optional>
#include <string>

#include "egress/postgres/message.h"
#include "egress/postgres/vocabulary.h"

namespace stockade::postgres {

struct Refusal {
  Complaint complaint;
  std::string function;  // The one at fault, if allowing it would help.
};

// `sql` may hold several statements. See kMaxQuickSql for where this may run.
std::optional<Refusal> CheckSql(const std::string& sql, const Vocabulary& vocabulary);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_CHECKER_H_
