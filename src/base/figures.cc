#include "base/figures.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace stockade {
namespace {

constexpr std::array<std::string_view, kFigureCount> kFigureNames = {
    "age_ms",  "memory_bytes", "processes",   "cpu_ms",       "syscalls",      "failed_calls",
    "lookups", "reads",        "writes",      "files_opened", "files_refused", "processes_started",
    "execs",   "connects",     "connections", "requests",     "tool_calls",    "denials"};
constexpr std::array<std::string_view, 8> kSourceNames = {
    "none", "supervisor", "cgroup", "wasm", "perf", "gvisor", "procfs", "seccomp"};

// The source, whether it is complete, and the value.
constexpr size_t kEncodedSize = 2 + sizeof(int64_t);
// So that no sum of figures overflows, whatever the far end says.
constexpr int64_t kMaxValue = int64_t{1} << 50U;

}  // namespace

std::string_view NameOf(Figure figure) { return kFigureNames.at(static_cast<size_t>(figure)); }

std::string_view NameOf(Source source) { return kSourceNames.at(static_cast<size_t>(source)); }

Result<Figures> Figures::Decode(std::string_view bytes, bool trusted) {
  const Failure malformed{ErrorCode::kProtocol, "a sample is malformed"};
  if (bytes.size() != kFigureCount * kEncodedSize) return malformed;
  Figures figures;
  for (Reading& reading : figures.readings_) {
    if (static_cast<uint8_t>(bytes[0]) >= kSourceNames.size()) return malformed;
    int64_t value = 0;
    std::memcpy(&value, &bytes[2], sizeof value);
    if (const auto source = static_cast<Source>(bytes[0]); source != Source::kNone) {
      reading = {std::clamp<int64_t>(value, 0, kMaxValue), source, bytes[1] != 0, trusted};
    }
    bytes.remove_prefix(kEncodedSize);
  }
  return figures;
}

std::string Figures::Encode() const {
  std::string bytes;
  for (const Reading& reading : readings_) {
    bytes += static_cast<char>(reading.source);
    bytes += static_cast<char>(reading.complete);
    bytes.append(reinterpret_cast<const char*>(&reading.value), sizeof reading.value);
  }
  return bytes;
}

void Figures::FillFrom(const Figures& other) {
  for (size_t i = 0; i < kFigureCount; ++i) {
    if (!readings_.at(i).measured()) readings_.at(i) = other.readings_.at(i);
  }
}

Figures Figures::Since(const Figures& before) const {
  Figures grown = *this;
  for (auto i = static_cast<size_t>(Figure::kCpu); i < kFigureCount; ++i) {
    int64_t& value = grown.readings_.at(i).value;
    value = std::max<int64_t>(0, value - before.readings_.at(i).value);
  }
  return grown;
}

// As text, since each run writes it twice and a tree would take most of a short run's time.
Json Figures::ToJson() const {
  std::string text = "{";
  text.reserve(kFigureCount * 96);
  for (size_t i = 0; i < kFigureCount; ++i) {
    const Reading& reading = readings_.at(i);
    if (!reading.measured()) continue;
    text.append(text.size() > 1 ? ",\"" : "\"").append(kFigureNames.at(i));
    text.append(R"(":{"value":)").append(std::to_string(reading.value));
    text.append(R"(,"source":")").append(NameOf(reading.source));
    text.append(R"(","complete":)").append(reading.complete ? "true" : "false");
    text.append(R"(,"trusted":)").append(reading.trusted ? "true}" : "false}");
  }
  text += '}';
  return Json::Raw{std::move(text)};
}

}  // namespace stockade
