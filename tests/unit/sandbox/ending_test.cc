#include "sandbox/ending.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace stockade {
namespace {

RunReport After(const std::string& head, const std::string& body, RunReport report = {}) {
  ReadEnding(Json(), Message{MessageKind::kDone, 0, head, body}, Limits(), report);
  return report;
}

TEST(ReadEnding, BelievesADenialOnlyIfThereWasOne) {
  const std::string head = R"({"error": {"type": "Denied"}, "cause": "denied"})";
  EXPECT_EQ(After(head, "").status, RunStatus::kError);
  RunReport denied;
  denied.AddDenial({});
  EXPECT_EQ(After(head, "", denied).status, RunStatus::kDenied);
}

TEST(ReadEnding, AMalformedResultIsTheGuestsOwnError) {
  EXPECT_EQ(After("", "[1]").value.Dump(), "[1]");
  for (const RunReport& report : {After("{", ""), After("", R"(1, "status": "ok")")}) {
    EXPECT_EQ(report.status, RunStatus::kError);
    EXPECT_TRUE(report.value.is_null());
    EXPECT_THAT(report.error.value_or(RunError()).message, testing::HasSubstr("cannot be read"));
  }
}

}  // namespace
}  // namespace stockade
