#include "egress/postgres/sql_tree.h"

#include <pg_query.h>

#include <optional>

#include "base/text.h"

namespace stockade::postgres {
namespace {

// A token adds at most a level to the tree, which the library writes out by unchecked recursion.
constexpr size_t kMaxTokens = 100'000;
constexpr size_t kMaxRescanning = size_t{1} << 25;

Complaint TooMuch(std::string message) { return {"54001", std::move(message)}; }

// The scanner may read a run of operator characters again from each of them.
size_t Rescanning(std::string_view sql) {
  constexpr std::string_view kOperators = "~!@#^&|`?+-*/%<>=";
  size_t cost = 0;
  size_t run = 0;
  for (const char character : sql) {
    run = kOperators.find(character) == std::string_view::npos ? 0 : run + 1;
    cost += run;
  }
  return cost;
}

// The scanner does not recurse. Its answer is a protocol buffer: a version, then a field for each
// token, whose tag and length take a byte each.
std::optional<size_t> CountTokens(const std::string& sql) {
  const PgQueryScanResult scan = pg_query_scan(sql.c_str());
  std::optional<size_t> count;
  if (scan.error == nullptr) {
    const std::string_view fields(scan.pbuf.data, scan.pbuf.len);
    size_t at = 1;
    while (at < fields.size() && static_cast<uint8_t>(fields[at]) >= 0x80) ++at;
    count = 0;
    for (++at; at + 1 < fields.size(); at += 2 + static_cast<uint8_t>(fields[at + 1])) ++*count;
  }
  pg_query_free_scan_result(scan);
  return count;
}

std::variant<Json, Complaint> Interpret(const PgQueryParseResult& parsed) {
  if (const PgQueryError* error = parsed.error) {
    return Complaint{kSyntaxError, Abbreviate(RepairUtf8(error->message), 300),
                     error->cursorpos > 0 ? Concat(error->cursorpos) : ""};
  }
  Result<Json> tree = Json::Parse(parsed.parse_tree);
  if (!tree.ok()) return TooMuch("the statement is nested too deeply to be checked");
  return *std::move(tree);
}

}  // namespace

std::variant<Json, Complaint> ParseSql(const std::string& sql) {
  if (sql.size() > kMaxSql) return TooMuch("the statement is longer than 1 MiB. Use parameters");
  if (!IsUtf8(sql) || sql.find('\0') != std::string::npos) {
    return Complaint{"22021", "the statement is not valid UTF-8"};
  }
  if (Rescanning(sql) > kMaxRescanning) {
    return TooMuch("the statement has too long a run of operator characters");
  }
  const std::optional<size_t> most_tokens = sql.size() > kMaxTokens ? CountTokens(sql) : sql.size();
  if (!most_tokens) return Complaint{kSyntaxError, "the statement has a malformed token"};
  if (*most_tokens > kMaxTokens) {
    return TooMuch(Concat("the statement has over ", kMaxTokens, " tokens. Pass lists as arrays"));
  }
  const PgQueryParseResult parsed = pg_query_parse(sql.c_str());
  std::variant<Json, Complaint> outcome = Interpret(parsed);
  pg_query_free_parse_result(parsed);
  return outcome;
}

}  // namespace stockade::postgres
