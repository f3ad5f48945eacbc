#include "egress/postgres/checker.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "egress/helper_thread.h"
#include "egress/postgres/sql_tree.h"
#include "egress/postgres/stand_in.h"
#include "egress/stream_testing.h"

namespace stockade::postgres {
namespace {

using ::testing::HasSubstr;

std::string Repeat(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

class CheckerTest : public ::testing::Test {
 protected:
  CheckerTest() {
    vocabulary.Learn({"path", "", "public", ""});
    vocabulary.Learn({"own", "", "public", "report"});
    vocabulary.Learn({"own", "", "public", "exact"});
    vocabulary.Learn({"field", "", "pg_catalog", "pg_sleep"});
    vocabulary.Learn({"operator", "###", "public", "combine"});
  }

  // Empty if it is allowed. It runs where the proxy would run it.
  std::string Reason(const std::string& sql) {
    std::optional<Refusal> refusal;
    const HelperThread::Work check = [&] { refusal = CheckSql(sql, vocabulary); };
    if (sql.size() <= kMaxQuickSql) {
      check();
    } else {
      EXPECT_TRUE(Await(loop, helper.Run(this, check)).ok());
    }
    return refusal ? refusal->complaint.message : "";
  }

  EventLoop loop;
  HelperThread helper{loop};
  Vocabulary vocabulary{std::vector<std::string>{"report", "public.exact", "set_config"}};
};

TEST_F(CheckerTest, AllowsWhatOnlyReads) {
  for (const char* sql : {
           "",
           "-- DELETE",
           "SELECT extract(year FROM now()), trim(' a'), substring('a' FROM 1), position('a' IN b),"
           " overlay('a' PLACING 'b' FROM 1), now() AT TIME ZONE 'UTC', a LIKE 'b' ESCAPE '!',"
           " a SIMILAR TO 'b', (a, b) OVERLAPS (c, d), a IS NORMALIZED, COLLATION FOR (a)",
           "SELECT CASE WHEN a IS NULL THEN coalesce(b, 1.5) END, greatest(1, 2), ARRAY[1], a[1:2],"
           " B'1', $1, current_date, a IS TRUE, a COLLATE \"C\", make_date(year => 1), t.*",
           "SELECT grouping(a), rank() OVER w, count(*) FILTER (WHERE a) FROM t TABLESAMPLE "
           "system(1)"
           " JOIN json_to_record(b) AS r(c int) USING (c) GROUP BY CUBE (a) WINDOW w AS (ORDER BY "
           "a)",
           "WITH RECURSIVE r(a) AS (VALUES (1) UNION TABLE r) CYCLE a SET b USING c TABLE r",
           "SELECT xmlelement(NAME a), xmlserialize(CONTENT a AS text)"
           " FROM xmltable('/a' PASSING b COLUMNS c int)",
           "COPY t (a) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE *)",
           "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY, ISOLATION LEVEL SERIALIZABLE",
           "SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL",
           "SET default_transaction_read_only TO DEFAULT",
           "SELECT report(), public.report(), exact(), public.exact(), pg_sleep FROM t",
       }) {
    EXPECT_EQ(Reason(sql), "") << sql;
  }
}

TEST_F(CheckerTest, NamesWhatItRefuses) {
  for (const auto& [sql, reason] : std::vector<std::pair<const char*, const char*>>{
           {"INSERT INTO t VALUES (1)", "INSERT is not"},
           {"MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE", "MERGE"},
           {"CREATE TEMP TABLE t AS EXECUTE p", "CREATE TABLE AS"},
           {"EXPLAIN UPDATE t SET a = 1", "UPDATE"},
           {"COPY (DELETE FROM t RETURNING a) TO STDOUT", "DELETE"},
           {"COPY t TO ''", "a file"},
           {"LOCK t", "LOCK"},
           {"NOTIFY a", "NOTIFY"},
           {"LOAD 'a'", "LOAD"},
           {"ANALYZE", "VACUUM"},
           {"CHECKPOINT", "CHECK POINT"},
           {"ALTER SYSTEM RESET ALL", "ALTER SYSTEM"},
           {"PREPARE TRANSACTION 'a'", "two-phase"},
           {"(SELECT 1 FOR UPDATE) UNION SELECT 2", "locking"},
           {"START TRANSACTION READ ONLY, READ WRITE", "READ WRITE"},
           {"SET TRANSACTION READ WRITE", "READ WRITE"},
           {"SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE", "READ WRITE"},
           {"SET TRANSACTION SNAPSHOT 'a'", "snapshot"},
           {"SET LOCAL transaction_read_only TO DEFAULT", "transaction_read_only"},
           {"SET \"Search_Path\" = a", "search_path"},
           {"SET SCHEMA 'a'", "search_path"},
           {"SET app.tenant = 1", "app.tenant"},
           {"SET SESSION AUTHORIZATION DEFAULT", "session_authorization"},
           {"SELECT set_config(a, 'b', true)", "literal name"},
           {"SELECT pg_catalog.set_config('client_encoding', $1, true)", "client_encoding"},
           {"SELECT 1 ORDER BY sum(1) OVER (ORDER BY PG_SLEEP(1))", "function pg_sleep"},
           {"SELECT U&\"pg_sl\\0065ep\"(1)", "function pg_sleep"},
           {"SELECT query_to_xml('', true, true, '')", "query_to_xml"},
           {"SELECT db.other.lower('a')", "other.lower"},
           {"SELECT other.exact()", "other.exact"},
           {"SELECT \"public.exact\"()", "public.exact"},
           {"SELECT s.t.pg_sleep FROM s.t", "pg_sleep"},
           {"SELECT $1.pg_sleep.a", "pg_sleep"},
           {"SELECT * FROM t TABLESAMPLE mine(1)", "function mine"},
           {"SELECT 1 OPERATOR(other.+) 1", "outside the search path"},
           {"SELECT 1 ### ANY (SELECT 1)", "combine"},
           {"SELECT 1 ORDER BY 1 USING OPERATOR(other.<)", "outside the search path"},
           {"SELECT '\\'; DELETE FROM t; --'", "DELETE"},
           {"SELECT '\xff'", "UTF-8"},
       }) {
    EXPECT_THAT(Reason(sql), HasSubstr(reason)) << sql;
  }
}

TEST_F(CheckerTest, BoundsDepthLengthAndTime) {
  EXPECT_EQ(Reason("SELECT 1" + Repeat("+1", 150)), "");
  EXPECT_EQ(Reason("SELECT 1 IN (1" + Repeat(", 1", 45'000) + ")"), "");
  EXPECT_EQ(Reason("SELECT '" + Repeat("a ", 500'000) + "'"), "");

  EXPECT_THAT(Reason("SELECT 1" + Repeat("+1", 1'000)), HasSubstr("too deeply"));
  EXPECT_THAT(Reason("SELECT 1" + Repeat("+1", 49'998)), HasSubstr("too deeply"));
  EXPECT_THAT(Reason("SELECT 1" + Repeat(" ISNULL", 99'990)), HasSubstr("too deeply"));
  EXPECT_THAT(Reason("SELECT" + Repeat(" UNION SELECT", 49'990)), HasSubstr("too deeply"));
  EXPECT_THAT(Reason("SELECT " + Repeat("(", 50'000)), HasSubstr("exhausted"));
  EXPECT_THAT(Reason("SELECT 1" + Repeat("+1", 50'000)), HasSubstr("tokens"));
  EXPECT_THAT(Reason("SELECT 1" + Repeat("+1", 60'000) + "'"), HasSubstr("malformed token"));
  EXPECT_THAT(Reason(Repeat("/*", 100'000)), HasSubstr("operator characters"));
  EXPECT_THAT(Reason(Repeat(" ", kMaxSql + 1)), HasSubstr("longer than"));
}

TEST_F(CheckerTest, AStandInIsASyntaxErrorWhateverItCarries) {
  const Complaint complaint{kNotAllowed, "'; SELECT 1; --", "7"};
  EXPECT_THAT(Reason(StandInFor(complaint)), HasSubstr("syntax error"));
  const std::string error = FrameError("ERROR", {kSyntaxError, Reason(StandInFor(complaint))});
  const Complaint carried = ComplaintIn(error.substr(kHeadSize)).value_or(Complaint());
  EXPECT_EQ(FrameError("ERROR", carried), FrameError("ERROR", complaint));
}

}  // namespace
}  // namespace stockade::postgres
