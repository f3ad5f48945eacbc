#include "egress/postgres/settings.h"

#include <algorithm>

#include "base/text.h"

namespace stockade::postgres {
namespace {

constexpr auto kHarmless = std::to_array<std::string_view>(
    {// How values and messages are written.
     "application_name", "bytea_output", "client_min_messages", "datestyle", "extra_float_digits",
     "intervalstyle", "lc_monetary", "lc_numeric", "lc_time", "timezone", "xmlbinary", "xmloption",
     // What a transaction sees.
     "default_transaction_deferrable", "default_transaction_isolation", "transaction_deferrable",
     "transaction_isolation",
     // Which plan is chosen.
     "cursor_tuple_fraction", "enable_bitmapscan", "enable_hashagg", "enable_hashjoin",
     "enable_indexonlyscan", "enable_indexscan", "enable_mergejoin", "enable_nestloop",
     "enable_seqscan", "enable_sort", "jit", "plan_cache_mode"});

constexpr auto kTimeouts =
    std::to_array<std::string_view>({"idle_in_transaction_session_timeout", "idle_session_timeout",
                                     "lock_timeout", "statement_timeout", "transaction_timeout"});

}  // namespace

bool IsHarmlessSetting(std::string_view name) { return std::ranges::count(kHarmless, name) > 0; }

bool IsTimeout(std::string_view name) { return std::ranges::count(kTimeouts, name) > 0; }

bool IsPinned(std::string_view name) {
  return std::ranges::count(kPinnedSettings, name, &PinnedSetting::name) > 0;
}

bool ChangesNothing(std::string_view name, std::string_view value) {
  const std::string word = ToLower(value);
  if (name == "client_encoding") return word == "utf8" || word == "utf-8" || word == "unicode";
  return (IsPinned(name) || name == "transaction_read_only") && (word == "on" || word == "true");
}

}  // namespace stockade::postgres
