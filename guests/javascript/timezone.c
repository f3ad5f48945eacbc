#include "guests/javascript/timezone.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "guests/javascript/engine/engine.h"

enum { kHour = 3600, kDay = 86400, kHeaderSize = 44, kMaxFileSize = 16384, kMaxName = 64 };

// "M3.5.0/2": on the last (5) Sunday (0) of March, at 02:00 local time.
struct Change {
  int month, week, weekday;
  int32_t time;
};

struct Rule {
  struct ZoneTime standard, summer;
  bool has_summer;
  struct Change start, end;
};

struct Zone {
  const struct Zone* next;
  char name[kMaxName];
  struct Rule rule;  // For the times after the last transition.
  uint32_t transitions;
  const uint8_t *times, *type_indices, *types;
  const char* abbreviations;
  uint8_t file[kMaxFileSize];
};

static const struct Zone* loaded;
static const struct Zone* local;

static bool Skip(const char** text, char expected) {
  if (**text != expected) return false;
  ++*text;
  return true;
}

static bool ParseNumber(const char** text, int low, int high, int* number) {
  if (!isdigit(**text)) return false;
  const long value = strtol(*text, (char**)text, 10);
  *number = (int)value;
  return value >= low && value <= high;
}

// [+-]hours[:minutes[:seconds]]
static bool ParseTime(const char** text, int32_t* time) {
  const int sign = Skip(text, '-') ? -1 : 1;
  int hours = 0, minutes = 0, seconds = 0;
  Skip(text, '+');
  if (!ParseNumber(text, 0, 167, &hours) ||
      (Skip(text, ':') && !ParseNumber(text, 0, 59, &minutes)) ||
      (Skip(text, ':') && !ParseNumber(text, 0, 59, &seconds))) {
    return false;
  }
  *time = sign * (hours * kHour + minutes * 60 + seconds);
  return true;
}

// "CET" or "<+03>"
static bool ParseAbbreviation(const char** text, struct ZoneTime* time) {
  const bool quoted = Skip(text, '<');
  size_t size = 0;
  while (size + 1 < sizeof(time->abbreviation) &&
         (quoted ? **text != '>' && **text != '\0' : isalpha(**text))) {
    time->abbreviation[size++] = *(*text)++;
  }
  return size >= 3 && (!quoted || Skip(text, '>'));
}

// POSIX counts west of Greenwich.
static bool ParseOffset(const char** text, struct ZoneTime* time) {
  if (!ParseTime(text, &time->offset)) return false;
  time->offset = -time->offset;
  return true;
}

static bool ParseChange(const char** text, struct Change* change) {
  change->time = 2 * kHour;
  return Skip(text, ',') && Skip(text, 'M') && ParseNumber(text, 1, 12, &change->month) &&
         Skip(text, '.') && ParseNumber(text, 1, 5, &change->week) && Skip(text, '.') &&
         ParseNumber(text, 0, 6, &change->weekday) &&
         (!Skip(text, '/') || ParseTime(text, &change->time));
}

static bool ParseRule(const char* text, char end, struct Rule* rule) {
  if (!ParseAbbreviation(&text, &rule->standard) || !ParseOffset(&text, &rule->standard)) {
    return false;
  }
  rule->has_summer = *text != end;
  rule->summer.offset = rule->standard.offset + kHour;
  return !rule->has_summer ||
         (ParseAbbreviation(&text, &rule->summer) &&
          (*text == ',' || ParseOffset(&text, &rule->summer)) && ParseChange(&text, &rule->start) &&
          ParseChange(&text, &rule->end) && *text == end);
}

// When local clocks show the change in this year, as if they showed UTC.
static int64_t WallTimeOf(const struct Change* change, int years_since_1900) {
  struct tm first = {.tm_year = years_since_1900, .tm_mon = change->month - 1, .tm_mday = 1};
  struct tm next = {.tm_year = years_since_1900, .tm_mon = change->month, .tm_mday = 1};
  int64_t day = timegm(&first);
  day += ((change->weekday - first.tm_wday + 7) % 7 + 7 * (change->week - 1)) * kDay;
  if (day >= timegm(&next)) day -= 7 * kDay;
  return day + change->time;
}

static struct ZoneTime RuleAt(const struct Rule* rule, int64_t seconds) {
  const time_t wall = seconds + rule->standard.offset;
  struct tm date;
  if (!rule->has_summer || gmtime_r(&wall, &date) == NULL) return rule->standard;
  const int64_t start = WallTimeOf(&rule->start, date.tm_year) - rule->standard.offset;
  const int64_t end = WallTimeOf(&rule->end, date.tm_year) - rule->summer.offset;
  const bool summer =
      start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
  return summer ? rule->summer : rule->standard;
}

static uint64_t BigEndian(const uint8_t* bytes, int size) {
  uint64_t value = 0;
  for (int i = 0; i < size; i++) value = value << 8 | bytes[i];
  return value;
}

// A header's counts, in its order.
enum Count { kUniversal, kStandard, kLeaps, kTransitions, kTypes, kCharacters };

static uint64_t CountOf(const uint8_t* header, enum Count count) {
  return BigEndian(header + 20 + 4 * count, 4);
}

static uint64_t BlockSize(const uint8_t* header, int time_size) {
  return kHeaderSize + CountOf(header, kTransitions) * (time_size + 1) +
         CountOf(header, kTypes) * 6 + CountOf(header, kCharacters) +
         CountOf(header, kLeaps) * (time_size + 4) + CountOf(header, kStandard) +
         CountOf(header, kUniversal);
}

// A file has a block with 32-bit times, one with 64-bit times, and a rule between newlines.
static bool ParseFile(struct Zone* zone, uint64_t size) {
  if (size < kHeaderSize || memcmp(zone->file, "TZif", 4) != 0) return false;
  const uint64_t start = BlockSize(zone->file, 4);
  if (start + kHeaderSize > size) return false;
  const uint8_t* header = zone->file + start;
  const uint64_t footer = start + BlockSize(header, 8) + 1;
  if (footer >= size) return false;
  zone->transitions = CountOf(header, kTransitions);
  zone->times = header + kHeaderSize;
  zone->type_indices = zone->times + 8 * zone->transitions;
  zone->types = zone->type_indices + zone->transitions;
  zone->abbreviations = (const char*)zone->types + 6 * CountOf(header, kTypes);
  return ParseRule((const char*)zone->file + footer, '\n', &zone->rule);
}

static bool Load(struct Zone* zone) {
  if (strcmp(zone->name, "UTC") == 0) return ParseRule("UTC0", '\0', &zone->rule);
  char path[kMaxName + 32];
  snprintf(path, sizeof(path), "/usr/share/zoneinfo/%s", zone->name);
  const int file = strchr(zone->name, '.') ? -1 : open(path, O_RDONLY);
  if (file < 0) return ParseRule(zone->name, '\0', &zone->rule);
  const ssize_t size = read(file, zone->file, sizeof(zone->file) - 1);
  close(file);
  return size > 0 && ParseFile(zone, size);
}

const struct Zone* ZoneFind(const char* name) {
  for (const struct Zone* zone = loaded; zone != NULL; zone = zone->next) {
    if (strcmp(zone->name, name) == 0) return zone;
  }
  struct Zone* zone = calloc(1, sizeof(struct Zone));
  if (zone == NULL || strlcpy(zone->name, name, kMaxName) >= kMaxName || !Load(zone)) {
    free(zone);
    return NULL;
  }
  zone->next = loaded;
  return loaded = zone;
}

struct ZoneTime ZoneAt(const struct Zone* zone, int64_t unix_seconds) {
  uint32_t passed = 0;
  for (uint32_t ahead = zone->transitions; passed < ahead;) {
    const uint32_t middle = passed + (ahead - passed) / 2;
    if ((int64_t)BigEndian(zone->times + 8 * middle, 8) <= unix_seconds) {
      passed = middle + 1;
    } else {
      ahead = middle;
    }
  }
  if (passed == zone->transitions) return RuleAt(&zone->rule, unix_seconds);
  const uint8_t* type = zone->types + 6 * (passed == 0 ? 0 : zone->type_indices[passed - 1]);
  struct ZoneTime time = {.offset = (int32_t)BigEndian(type, 4)};
  strlcpy(time.abbreviation, zone->abbreviations + type[5], sizeof(time.abbreviation));
  return time;
}

void ZoneSetLocal(const struct Zone* zone) { local = zone; }

int32_t LocalUtcOffset(int64_t unix_seconds) {
  return local == NULL ? 0 : ZoneAt(local, unix_seconds).offset;
}
