// What is measured of a sandbox. docs/monitor.md says what each figure and source means.
#ifndef STOCKADE_BASE_FIGURES_H_
#define STOCKADE_BASE_FIGURES_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace stockade {

enum class Figure : uint8_t {
  // These three are levels. The others only grow.
  kAge,
  kMemory,
  kProcesses,
  kCpu,
  kSyscalls,
  kFailedCalls,
  kLookups,
  kReads,
  kWrites,
  kFilesOpened,
  kFilesRefused,
  kProcessesStarted,
  kExecs,
  kConnects,
  kConnections,
  kRequests,
  kToolCalls,
  kDenials,
};
inline constexpr size_t kFigureCount = static_cast<size_t>(Figure::kDenials) + 1;

enum class Source : uint8_t {
  kNone,  // The figure is not measured.
  kSupervisor,
  kCgroup,
  kWasm,
  kPerf,
  kGvisor,
  kProcfs,
  kSeccomp,
};

std::string_view NameOf(Figure figure);
std::string_view NameOf(Source source);

struct Reading {
  int64_t value = 0;
  Source source = Source::kNone;
  bool complete = true;  // Or else the true value may be higher.
  bool trusted = true;   // Or else it was counted behind the wall.

  bool measured() const { return source != Source::kNone; }
  bool operator==(const Reading&) const = default;
};

class Figures {
 public:
  // For the channel. What comes from it is only as trusted as the receiver says.
  static Result<Figures> Decode(std::string_view bytes, bool trusted);
  std::string Encode() const;

  Reading& operator[](Figure figure) { return readings_.at(static_cast<size_t>(figure)); }
  const Reading& operator[](Figure figure) const {
    return readings_.at(static_cast<size_t>(figure));
  }

  // Takes from `other` what is not measured here.
  void FillFrom(const Figures& other);
  // The levels as they are now, and what the others have grown by.
  Figures Since(const Figures& before) const;

  // {NAME: {"value", "source", "complete", "trusted"}}, for those that are measured.
  Json ToJson() const;

  bool operator==(const Figures&) const = default;

 private:
  std::array<Reading, kFigureCount> readings_{};
};

}  // namespace stockade

#endif  // STOCKADE_BASE_FIGURES_H_
