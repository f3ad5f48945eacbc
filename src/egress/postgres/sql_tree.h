// PostgreSQL's own parser, kept within bounds of time, memory and stack.
#ifndef STOCKADE_EGRESS_POSTGRES_SQL_TREE_H_
#define STOCKADE_EGRESS_POSTGRES_SQL_TREE_H_

#include <cstddef>
#include <string>
#include <variant>

#include "base/json.h"
#include "egress/postgres/message.h"

namespace stockade::postgres {

inline constexpr size_t kMaxSql = 1 << 20;
// Up to this size, parsing is quick and fits any stack. Beyond it, it needs a HelperThread.
inline constexpr size_t kMaxQuickSql = 2 << 10;

// The raw tree as libpg_query writes it, no deeper than Json::kMaxDepth.
std::variant<Json, Complaint> ParseSql(const std::string& sql);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_SQL_TREE_H_
