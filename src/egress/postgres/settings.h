// Which of the server's settings a guest may change.
#ifndef STOCKADE_EGRESS_POSTGRES_SETTINGS_H_
#define STOCKADE_EGRESS_POSTGRES_SETTINGS_H_

#include <array>
#include <string_view>

namespace stockade::postgres {

struct PinnedSetting {
  std::string_view name;
  std::string_view value;  // As the server reports it.
};

// Every session starts with these, and ends if one changes. The last two make the server read a
// statement's text just as the checker does.
inline constexpr auto kPinnedSettings = std::to_array<PinnedSetting>({
    {"default_transaction_read_only", "on"},
    {"standard_conforming_strings", "on"},
    {"client_encoding", "UTF8"},
});

// Names are in lower case.
bool IsHarmlessSetting(std::string_view name);
// Harmless unless the database has set it, as a limit.
bool IsTimeout(std::string_view name);
bool IsPinned(std::string_view name);
// Whether this sets a pinned setting, or the transaction's mode, to what it is already.
bool ChangesNothing(std::string_view name, std::string_view value);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_SETTINGS_H_
