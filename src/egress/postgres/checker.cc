#include "egress/postgres/checker.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "egress/postgres/settings.h"
#include "egress/postgres/sql_tree.h"

namespace stockade::postgres {
namespace {

using Verdict = std::optional<Refusal>;

// These need no check of their own. All that is inside them is still checked.
constexpr auto kPlainNodes = std::to_array<std::string_view>(
    {// Statements.
     "ClosePortalStmt", "DeallocateStmt", "DeclareCursorStmt", "DiscardStmt", "ExecuteStmt",
     "ExplainStmt", "FetchStmt", "PrepareStmt", "SelectStmt", "UnlistenStmt", "VariableShowStmt",
     // Clauses.
     "Alias", "ColumnDef", "CommonTableExpr", "GroupingSet", "JoinExpr", "RangeFunction",
     "RangeSubselect", "RangeTableFunc", "RangeTableFuncCol", "RangeVar", "ResTarget", "TypeName",
     "WindowDef",
     // Expressions.
     "A_ArrayExpr", "A_Const", "A_Indices", "A_Star", "BoolExpr", "BooleanTest", "CaseExpr",
     "CaseWhen", "CoalesceExpr", "CollateClause", "GroupingFunc", "MinMaxExpr", "NamedArgExpr",
     "NullTest", "ParamRef", "RowExpr", "SQLValueFunction", "XmlExpr", "XmlSerialize",
     // Values.
     "BitString", "Boolean", "Float", "Integer", "List", "String"});

// Not those of two-phase commit, which outlive the session.
constexpr auto kTransactionKinds = std::to_array<std::string_view>(
    {"TRANS_STMT_BEGIN", "TRANS_STMT_START", "TRANS_STMT_COMMIT", "TRANS_STMT_ROLLBACK",
     "TRANS_STMT_SAVEPOINT", "TRANS_STMT_RELEASE", "TRANS_STMT_ROLLBACK_TO"});

Verdict Forbid(std::string_view what) {
  return Refusal{{kNotAllowed, Concat(what, " is not allowed: the database is read-only")}};
}

Verdict ForbidFunction(const Vocabulary::Culprit& culprit, std::string_view how = {}) {
  if (!culprit) return std::nullopt;
  return Refusal{{kNotAllowed, Concat("the function ", *culprit, how,
                                      " is not among those that the policy allows")},
                 *culprit};
}

bool IsCapital(char letter) { return letter >= 'A' && letter <= 'Z'; }

// "AlterTableStmt" becomes "ALTER TABLE".
std::string Spell(std::string_view kind) {
  if (kind == "LockingClause") return "locking rows with FOR UPDATE or FOR SHARE";
  if (kind == "CreateStmt") return "CREATE TABLE";
  if (kind == "IndexStmt") return "CREATE INDEX";
  if (kind == "ViewStmt") return "CREATE VIEW";
  if (!kind.ends_with("Stmt")) return std::string(kind);
  std::string words;
  for (const char letter : kind.substr(0, kind.size() - 4)) {
    if (IsCapital(letter) && !words.empty()) words += ' ';
    words += IsCapital(letter) ? letter : static_cast<char>(letter - 'a' + 'A');
  }
  return words;
}

std::span<const Json> Items(const Json& list) {
  return list.array() != nullptr ? *list.array() : std::span<const Json>();
}

std::string_view Word(const Json& node) { return node["String"]["sval"].StringOr(""); }

// Empty unless the node is a string constant.
std::string_view Literal(const Json& node) { return node["A_Const"]["sval"]["sval"].StringOr(""); }

struct Name {
  explicit Name(const Json& list) {
    for (const Json& part : Items(list)) schema = std::exchange(name, Word(part));
  }
  std::string_view schema;
  std::string_view name;
};

class Checker {
 public:
  explicit Checker(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  // A node is a member whose key is its kind. Only kinds begin with a capital.
  Verdict Walk(const Json& value) const {
    for (const Json& item : Items(value)) {
      if (Verdict verdict = Walk(item)) return verdict;
    }
    if (value.object() == nullptr) return std::nullopt;
    for (const auto& [key, member] : *value.object()) {
      // A field of one fixed kind does not name it, and the branches of a UNION are such fields.
      if (key == "intoClause") return Forbid("SELECT INTO");
      if (Verdict verdict = IsCapital(key[0]) ? Node(key, member) : std::nullopt) return verdict;
      if (Verdict verdict = Walk(member)) return verdict;
    }
    return std::nullopt;
  }

 private:
  Verdict Node(std::string_view kind, const Json& node) const {
    if (kind == "FuncCall") return Call(Name(node["funcname"]), Items(node["args"]));
    if (kind == "RangeTableSample") return Call(Name(node["method"]), {});
    if (kind == "ColumnRef") return Column(Items(node["fields"]));
    if (kind == "A_Indirection") return Fields(Items(node["indirection"]));
    if (kind == "A_Expr") return Operator(Name(node["name"]));
    if (kind == "SubLink") return Operator(Name(node["operName"]));
    if (kind == "SortBy") return Operator(Name(node["useOp"]));
    if (kind == "TypeCast") return Cast(Name(node["typeName"]["names"]));
    if (kind == "VariableSetStmt") return Set(node);
    if (kind == "TransactionStmt") return Transaction(node);
    if (kind == "DefElem") return Option(node);
    if (kind == "CopyStmt") return Copy(node);
    return std::ranges::count(kPlainNodes, kind) > 0 ? std::nullopt : Forbid(Spell(kind));
  }

  Verdict Call(const Name& function, std::span<const Json> arguments) const {
    // Whatever the policy lists.
    if (function.name == "set_config") {
      if (arguments.size() < 2 || Literal(arguments[0]).empty()) {
        return Forbid("set_config without a literal name");
      }
      if (Verdict verdict = Setting(Literal(arguments[0]), Literal(arguments[1]))) return verdict;
    }
    return ForbidFunction(vocabulary_.Call(function.schema, function.name));
  }

  // Only the last part of a qualified name can be a function.
  Verdict Column(std::span<const Json> parts) const {
    return parts.size() < 2 ? std::nullopt : Fields(parts.last(1));
  }

  Verdict Fields(std::span<const Json> fields) const {
    for (const Json& field : fields) {
      if (const auto culprit = vocabulary_.Field(Word(field))) {
        return ForbidFunction(culprit, Concat(", which .", Word(field), " may call,"));
      }
    }
    return std::nullopt;
  }

  Verdict Operator(const Name& symbol) const {
    if (symbol.schema == "pg_catalog") return std::nullopt;
    if (!symbol.schema.empty() && !vocabulary_.IsOnPath(symbol.schema)) {
      return Forbid("an operator from outside the search path");
    }
    return ForbidFunction(vocabulary_.Operator(symbol.name),
                          Concat(", which the operator ", symbol.name, " may call,"));
  }

  Verdict Cast(const Name& type) const {
    return ForbidFunction(vocabulary_.Cast(type.name),
                          Concat(", which a cast to ", type.name, " may call,"));
  }

  Verdict Set(const Json& node) const {
    const std::string_view kind = node["kind"].StringOr("");
    const std::string name = ToLower(node["name"].StringOr(""));
    // A reset goes back to the values of the start-up message, which are the pinned ones.
    if (kind == "VAR_RESET_ALL") return std::nullopt;
    if ((kind == "VAR_RESET" || kind == "VAR_SET_DEFAULT") && (IsPinned(name) || IsTimeout(name))) {
      return std::nullopt;
    }
    if (kind == "VAR_SET_MULTI" && (name == "transaction" || name == "session characteristics")) {
      return std::nullopt;  // Its modes are options.
    }
    const std::span<const Json> values = Items(node["args"]);
    return Setting(name, values.size() == 1 ? Literal(values[0]) : "");
  }

  Verdict Setting(std::string_view written, std::string_view value) const {
    const std::string name = ToLower(written);
    if (IsHarmlessSetting(name) || ChangesNothing(name, value)) return std::nullopt;
    if (IsTimeout(name) && !vocabulary_.IsLimit(name)) return std::nullopt;
    return Refusal{{kNotAllowed, Concat("changing ", Abbreviate(name, 64), " is not allowed")}};
  }

  static Verdict Transaction(const Json& node) {
    if (std::ranges::count(kTransactionKinds, node["kind"].StringOr("")) > 0) return std::nullopt;
    return Forbid("two-phase commit");
  }

  static Verdict Option(const Json& node) {
    if (node["defname"].StringOr("") != "transaction_read_only") return std::nullopt;
    if (node["arg"]["A_Const"]["ival"]["ival"].IntegerOr(0) == 1) return std::nullopt;
    return Forbid("READ WRITE");
  }

  static Verdict Copy(const Json& node) {
    if (node["is_from"].IsTrue()) return Forbid("COPY FROM");
    if (!node["is_program"].IsTrue() && node["filename"].is_null()) return std::nullopt;
    return Forbid("COPY to a file or a program");
  }

  const Vocabulary& vocabulary_;
};

}  // namespace

std::optional<Refusal> CheckSql(const std::string& sql, const Vocabulary& vocabulary) {
  const std::variant<Json, Complaint> tree = ParseSql(sql);
  if (const auto* complaint = std::get_if<Complaint>(&tree)) return Refusal{*complaint};
  return Checker(vocabulary).Walk(std::get<Json>(tree));
}

}  // namespace stockade::postgres
