#include "sandbox/output_capture.h"

#include <gtest/gtest.h>

#include <string>

#include "base/text.h"

namespace stockade {
namespace {

constexpr OutputStream kOut = OutputStream::kStdout;
constexpr OutputStream kErr = OutputStream::kStderr;

RunReport ReportOf(OutputCapture& capture) {
  RunReport report;
  capture.MoveInto(report);
  return report;
}

TEST(OutputCapture, KeepsAllUpToTheLimit) {
  OutputCapture capture(10);
  capture.Add(kOut, "012345678");
  capture.Add(kErr, "e");
  const RunReport report = ReportOf(capture);
  EXPECT_EQ(report.stdout_bytes + report.stderr_bytes, "012345678e");
  EXPECT_EQ(report.dropped_bytes, 0);
}

TEST(OutputCapture, KeepsTheHeadAndTailOfAnyAmount) {
  std::string all;
  for (int count = 1; count < 200; ++count) {
    all += Concat(count, ",");
    OutputCapture capture(9);
    std::string streamed;
    for (const char letter : all) streamed += capture.Add(kOut, {&letter, 1});
    const RunReport report = ReportOf(capture);
    EXPECT_EQ(streamed, all.substr(0, 9));
    EXPECT_EQ(report.stdout_bytes,
              all.size() <= 9 ? all : all.substr(0, 4) + all.substr(all.size() - 5));
    EXPECT_EQ(report.dropped_bytes, all.size() - report.stdout_bytes.size());
  }
}

TEST(OutputCapture, AFloodDoesNotPushOutTheOtherStream) {
  OutputCapture capture(10);
  capture.Add(kOut, std::string(1000, 'o'));
  capture.Add(kErr, "why");
  const RunReport report = ReportOf(capture);
  EXPECT_EQ(report.stdout_bytes, "ooooooo");
  EXPECT_EQ(report.stderr_bytes, "why");
}

TEST(OutputCapture, CutsBetweenCharacters) {
  OutputCapture capture(20);
  for (int i = 0; i < 100; ++i) capture.Add(kOut, "€");
  EXPECT_EQ(ReportOf(capture).stdout_bytes, "€€€€€€");
}

}  // namespace
}  // namespace stockade
