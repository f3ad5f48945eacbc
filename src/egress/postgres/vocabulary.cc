#include "egress/postgres/vocabulary.h"

#include "base/text.h"

namespace stockade::postgres {
namespace {

constexpr std::string_view kHarmlessFunctions =
#include "harmless_functions.inc"
    ;

bool IsHarmless(std::string_view name) {
  static const std::set<std::string_view> kNames = [] {
    std::set<std::string_view> names;
    for (const std::string_view line : Split(kHarmlessFunctions, '\n')) {
      if (line.empty() || line.starts_with('#')) continue;
      for (const std::string_view word : Split(line, ' ')) names.insert(word);
    }
    return names;
  }();
  return kNames.contains(name);
}

}  // namespace

// Objects from 16384 on were made after the cluster was. An operator that shares a built-in symbol,
// and a cast, count only if they are volatile: otherwise one overload would forbid every use.
std::string_view Vocabulary::CatalogQuery() {
  return R"sql(
WITH f AS NOT MATERIALIZED (
  SELECT p.oid, n.nspname::text AS schema, p.proname::text AS name, p.provolatile = 'v' AS acts,
         n.nspname = ANY (pg_catalog.current_schemas(true)) AS near,
         p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1
           AND p.proargtypes[0] <> 'pg_catalog.internal'::pg_catalog.regtype::oid AS unary,
         p.oid >= 16384::oid AND NOT EXISTS (
           SELECT FROM pg_catalog.pg_depend d WHERE d.objid = p.oid AND d.deptype = 'e'
             AND d.classid = 'pg_catalog.pg_proc'::pg_catalog.regclass::oid) AS own
  FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace)
SELECT * FROM (
  SELECT 'path' AS kind, '' AS name, s::text, ''
    FROM pg_catalog.unnest(pg_catalog.current_schemas(true)) s
  UNION ALL SELECT 'limit', name, '', '' FROM pg_catalog.pg_settings
    WHERE name LIKE '%timeout' AND setting <> '0'
  UNION ALL SELECT 'field', '', schema, name FROM f WHERE near AND unary
  UNION ALL SELECT CASE WHEN own THEN 'own' ELSE 'other' END, '', schema, name FROM f
    WHERE near AND oid >= 16384::oid
  UNION ALL SELECT 'operator', o.oprname::text, schema, name
    FROM pg_catalog.pg_operator o JOIN f ON f.oid = o.oprcode::oid
    WHERE o.oid >= 16384::oid AND (acts OR own AND o.oprname NOT IN (
      SELECT oprname FROM pg_catalog.pg_operator WHERE oid < 16384::oid))
  UNION ALL SELECT 'cast', t.typname::text, schema, name
    FROM pg_catalog.pg_cast c JOIN f ON f.oid = c.castfunc
    JOIN pg_catalog.pg_type t ON t.oid = c.casttarget WHERE c.oid >= 16384::oid AND acts
) facts ORDER BY kind <> 'path')sql";
}

void Vocabulary::Learn(const Fact& fact) {
  if (fact.kind == "path") {
    path_.emplace(fact.schema);
    return;
  }
  if (fact.kind == "limit") {
    limits_.emplace(fact.name);
    return;
  }
  if (Allows(fact.schema, fact.function)) {
    if (fact.kind == "own" || fact.kind == "other") reachable_.emplace(fact.function);
    return;
  }
  const std::string culprit = Concat(fact.schema, '.', fact.function);
  // Extensions extend built-in names to their own types, as citext does max.
  const bool extends = fact.kind == "other" && IsHarmless(fact.function);
  if (fact.kind == "operator") {
    operators_.emplace(fact.name, culprit);
  } else if (fact.kind == "cast") {
    casts_.emplace(fact.name, culprit);
  } else if (fact.kind == "field") {
    fields_.emplace(fact.function, culprit);
  } else if (!extends) {
    rivals_.emplace(fact.function, culprit);
  }
}

Vocabulary::Culprit Vocabulary::Call(std::string_view schema, std::string_view name) const {
  if (!schema.empty()) return Allows(schema, name) ? Culprit() : Concat(schema, '.', name);
  if (Culprit rival = Find(rivals_, name)) return rival;
  return Allows("pg_catalog", name) || reachable_.contains(name) ? Culprit() : std::string(name);
}

Vocabulary::Culprit Vocabulary::Field(std::string_view name) const {
  Culprit culprit = Find(fields_, name);
  return culprit ? Call("", name) : culprit;
}

Vocabulary::Culprit Vocabulary::Find(const Culprits& culprits, std::string_view name) {
  const auto found = culprits.find(name);
  return found == culprits.end() ? Culprit() : found->second;
}

bool Vocabulary::Allows(std::string_view schema, std::string_view name) const {
  if (schema == "pg_catalog" && IsHarmless(name)) return true;
  // A quoted name may hold a dot, and must not pass for a qualified one.
  if (name.find('.') != std::string_view::npos) return false;
  return granted_.contains(Concat(schema, '.', name)) ||
         (granted_.contains(name) && IsOnPath(schema));
}

}  // namespace stockade::postgres
