// Time zones: the TZif files under /usr/share/zoneinfo (RFC 9636), and POSIX rules.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_TIMEZONE_H_
#define STOCKADE_GUESTS_JAVASCRIPT_TIMEZONE_H_

#include <stdbool.h>
#include <stdint.h>

struct Zone;

struct ZoneTime {
  int32_t offset;  // Seconds east of UTC.
  char abbreviation[16];
};

// Takes a name such as "Europe/Paris" or a rule such as "EST5EDT,M3.2.0,M11.1.0". Returns null if
// it is neither. Zones are never freed.
const struct Zone* ZoneFind(const char* name);

struct ZoneTime ZoneAt(const struct Zone* zone, int64_t unix_seconds);

// Sets the zone of `Date`, which is UTC at first.
void ZoneSetLocal(const struct Zone* zone);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_TIMEZONE_H_
