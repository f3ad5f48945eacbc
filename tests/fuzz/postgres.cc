// What a guest says to a database, all that the server says, and a statement by itself.
#include "egress/postgres/checker.h"
#include "egress/postgres/session.h"
#include "egress/postgres/sql_tree.h"
#include "fuzz/scripted_network.h"

namespace stockade {

void Try(std::string_view input) {
  const auto [said, script, sql] = PartsOf<3>(input);
  static const Policy kPolicy = Must(
      ParseFile("databases.sales.url = 'postgresql://u:canary-4711@db.test/d?sslmode=disable'"));
  ScriptedNetwork world(kPolicy, script, PieceSizeFor(input));
  const Duration patience = std::chrono::seconds(5);
  postgres::Context context{world.loop, world.network, world.gate.network(), patience, patience};
  const std::string heard = world.Converse(
      said, [&](auto guest) { return postgres::Serve(context, "sales", std::move(guest), {}); });
  Require(!Contains(heard, "canary-4711") || Contains(input, "ary-47"), "no password is told");

  const std::string statement(sql.substr(0, std::min(sql.find('\0'), postgres::kMaxQuickSql / 2)));
  const postgres::Vocabulary vocabulary({});
  (void)postgres::CheckSql(statement, vocabulary);
  // The newline ends a comment. One that stays open, or a string, is a syntax error.
  Require(postgres::CheckSql(statement + "\n; DELETE FROM t", vocabulary).has_value(),
          "nothing that comes first lets a write through");
}

}  // namespace stockade
