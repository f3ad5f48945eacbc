// What a self-test says about one boundary.
#ifndef STOCKADE_SELFTEST_FINDING_H_
#define STOCKADE_SELFTEST_FINDING_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace stockade::selftest {

enum class Grade : uint8_t { kFail, kPass, kSkip };

struct Judgement {
  Grade grade = Grade::kFail;
  std::string detail;  // It may quote a policy or a guest, and is not yet safe for a terminal.
};

inline Judgement Pass(std::string detail) { return {Grade::kPass, std::move(detail)}; }
inline Judgement Fail(std::string detail) { return {Grade::kFail, std::move(detail)}; }
inline Judgement Skip(std::string reason) { return {Grade::kSkip, std::move(reason)}; }

struct Finding {
  // A check that broke down has shown nothing, and fails.
  Finding(std::string name, const Result<Judgement>& judged)
      : boundary(std::move(name)),
        judgement(judged.ok() ? *judged : Fail("it broke down: " + judged.failure().message)) {}

  std::string boundary;  // "file", or a policy's key such as "limits.memory".
  Judgement judgement;
};

using Findings = std::vector<Finding>;

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_FINDING_H_
