// The real worker never misbehaves on request, so a script stands in its place and says what it is
// told to.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "base/text.h"
#include "sandbox/supervisor.h"
#include "tiers/wasm/wasm_launcher.h"
#include "wire/channel.h"

namespace stockade {
namespace {

using ::testing::HasSubstr;

constexpr StreamId kFirstSandbox = 2;

class BrokenWorker : public ::testing::Test {
 protected:
  BrokenWorker() {
    std::filesystem::create_directories(folder_);
    far_end_.Open(kFirstSandbox);
    far_end_.TakeOutput();  // Only the supervisor may say that.
  }
  ~BrokenWorker() override { std::filesystem::remove_all(folder_); }

  // The worker gets ready, says what the test has put in `far_end_`, and waits.
  Result<RunReport> RunAfterSaying() {
    Channel greeter(Channel::Side::kFarEnd);
    greeter.Send(kControlStream, {MessageKind::kReady, 0, "[]"});
    std::ofstream(folder_ / "words") << greeter.TakeOutput() << far_end_.TakeOutput();
    return RunWith("/bin/cat \"$1/words\" >&0; exec /bin/sleep 100");
  }

  Result<RunReport> RunWith(const std::string& script) {
    std::ofstream(folder_ / "stockade-worker") << "#!/bin/sh\n" << script << "\n";
    std::filesystem::permissions(folder_ / "stockade-worker", std::filesystem::perms::owner_all);
    EventLoop loop;
    std::vector<std::unique_ptr<Launcher>> launchers;
    launchers.push_back(MakeWasmLauncher(loop, folder_));
    Supervisor supervisor(loop, std::move(launchers));
    STOCKADE_TRY(auto profile, Profile::Make(Policy(), Json(), ""));
    STOCKADE_TRY(const auto sandbox, supervisor.Open(profile, {}));
    Result<RunReport> outcome = Failure();
    sandbox->Submit({.code = "1", .timeout = timeout_, .on_done = [&](Result<RunReport> report) {
                       outcome = std::move(report);
                       loop.Stop();
                     }});
    loop.Run();
    return outcome;
  }

  void ExpectKilledFor(const std::string& reason) {
    const Result<RunReport> report = RunAfterSaying();
    ASSERT_TRUE(report.ok()) << report.failure().message;
    EXPECT_EQ(report->status, RunStatus::kKilled);
    EXPECT_TRUE(report->state_lost);
    EXPECT_THAT(report->error.value_or(RunError()).message, HasSubstr(reason));
  }

  std::filesystem::path folder_ = Concat(testing::TempDir(), "broken-worker-", getpid());
  Channel far_end_{Channel::Side::kFarEnd};
  std::optional<Duration> timeout_;
};

TEST_F(BrokenWorker, IsKilledForAMalformedConnect) {
  far_end_.Open(FileStreamOf(kFirstSandbox));
  far_end_.TakeOutput();
  far_end_.Send(FileStreamOf(kFirstSandbox),
                {MessageKind::kConnect, 1, R"({"host": "example.test", "port": 65536})"});
  ExpectKilledFor("a Connect message is malformed");
}

TEST_F(BrokenWorker, IsKilledForAMalformedReportOfDroppedPackets) {
  far_end_.Open(FileStreamOf(kFirstSandbox));
  far_end_.TakeOutput();
  far_end_.Send(FileStreamOf(kFirstSandbox), {MessageKind::kDropped, 0, "{}"});
  ExpectKilledFor("a Dropped message is malformed");
}

TEST_F(BrokenWorker, OneThatKeepsTheProtocolIsBelieved) {
  far_end_.Send(kFirstSandbox, {MessageKind::kDone, 0, "", "42"});
  far_end_.Send(kFirstSandbox, {MessageKind::kEnded, 1, "{}"});
  const Result<RunReport> report = RunAfterSaying();
  EXPECT_EQ(report->status, RunStatus::kOk);
  EXPECT_EQ(report->value.Dump(), "42");
}

TEST_F(BrokenWorker, IsKilledForAMessageThatOnlyTheSupervisorSends) {
  far_end_.Send(kFirstSandbox, {MessageKind::kReply});
  ExpectKilledFor("no run expects");
}

TEST_F(BrokenWorker, IsKilledForAMessageOnTheWrongStream) {
  far_end_.Send(kFirstSandbox, {MessageKind::kFileRequest});
  ExpectKilledFor("wrong stream");
}

TEST_F(BrokenWorker, IsKilledForTooDeepAMessage) {
  far_end_.Send(kFirstSandbox, {MessageKind::kEnded, 1, std::string(10'000, '[')});
  ExpectKilledFor("nested deeper");
}

TEST_F(BrokenWorker, IsKilledForGarbage) {
  const Result<RunReport> report = RunWith("echo garbage >&0; exec /bin/sleep 100");
  EXPECT_EQ(report.failure().code, ErrorCode::kTierUnavailable);
  EXPECT_THAT(report.failure().message, HasSubstr("over the limit"));
}

TEST_F(BrokenWorker, IsKilledIfItIgnoresATimeOut) {
  timeout_ = std::chrono::milliseconds(1);
  const Result<RunReport> report = RunAfterSaying();
  EXPECT_EQ(report->status, RunStatus::kTimeout);
  EXPECT_TRUE(report->state_lost);
}

TEST_F(BrokenWorker, ItsLastWordsAreShownAsText) {
  const Result<RunReport> report = RunWith("printf 'no\\033[2J room' >&2; exit 3");
  EXPECT_EQ(report.failure().code, ErrorCode::kTierUnavailable);
  EXPECT_EQ(report.failure().message, "the worker exited with code 3: no\\x1b[2J room");
}

}  // namespace
}  // namespace stockade
