// The public API, on the real supervisor and guests.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <stockade/stockade.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <future>
#include <latch>
#include <thread>

namespace stockade {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Tool MakeTool(std::string name, std::function<Value(const Value&)> function) {
  return {.name = std::move(name),
          .schema = Value::parse(R"({"type": "object", "properties": {"x": {}}})"),
          .function = std::move(function)};
}

Tool Echo() {
  return MakeTool("echo", [](const Value& arguments) { return arguments["x"]; });
}

class WithFolder : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  const fs::path folder = testing::TempDir() + "stockade-client-" + std::to_string(getpid());
};

TEST(Sandbox, KeepsVariablesUntilReset) {
  Sandbox box;
  EXPECT_TRUE(box.run("x = 20").ok());
  EXPECT_EQ(box.run("x + 1").value, 21);
  box.reset();
  EXPECT_EQ(box.run("x").error.value().type, "NameError");
}

TEST(Sandbox, AForkHasTheVariablesAndTheToolsAndOutlivesItsParent) {
  Sandbox parent({}, {.tools = {Echo()}});
  parent.run("x = 1");
  Sandbox child = parent.fork();
  parent.run("x = 2");
  parent.close();
  EXPECT_EQ(child.run("echo(x)").value, Value(1));
  EXPECT_THROW(parent.fork(), StockadeError);
}

TEST(Sandbox, ReportsAGuestsFailureWithoutThrowing) {
  const RunResult result = Sandbox().run("console.log('a'); process.exit(3)", "js");
  EXPECT_EQ(result.status, "error");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_EQ(result.stdout_bytes, "a\n");
  EXPECT_EQ(result.tier, "wasm");
  EXPECT_GT(result.usage.wall_ms, 0);
}

TEST(Sandbox, ReportsDisplaysAndWhatAMoveLeftBehind) {
  Sandbox box;
  ASSERT_TRUE(box.run("lazy = (n for n in [1])").ok());
  const RunResult result = box.run(R"(
import subprocess
class Picture:
    def _repr_png_(self): return b'\x89PNG\xff'
display(Picture()))");
  if (result.error && result.error->type == "MoveFailed" && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << result.error->message;
  }
  EXPECT_EQ(result.tier, "process");
  EXPECT_THAT(result.left_behind, ElementsAre("lazy"));
  EXPECT_THAT(result.displays, ElementsAre(testing::FieldsAre("image/png", "\x89PNG\xff")));
}

TEST(Sandbox, RefusesToRemoveItsWorkspace) {
  const Sandbox box;
  box.files().write("kept", "x");
  EXPECT_THROW(box.files().remove(""), std::system_error);
  EXPECT_THAT(box.files().list(), ElementsAre("kept"));
}

TEST(Sandbox, PassesInputsStdinAndRawOutput) {
  std::string streamed;
  const RunResult result = Sandbox().run(
      "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read() * n)", "python",
      {.inputs = {{"n", 2}}, .stdin_bytes = "\xff", .on_output = [&](auto, std::string_view bytes) {
         streamed += bytes;
       }});
  EXPECT_EQ(result.stdout_bytes, "\xff\xff");
  EXPECT_EQ(streamed, "\xff\xff");
}

TEST(Sandbox, ValuesCrossExactlyThroughATool) {
  const RunResult result = Sandbox({}, {.tools = {Echo()}}).run(R"(
import datetime
x = [2**62, 2**99, b'\xff', float('inf'), 1.0, {1: (2,)}, {3}, datetime.date(2020, 1, 2)]
repr(echo(x)) == repr(x))");
  EXPECT_EQ(result.value, true);
  EXPECT_EQ(result.tool_calls.at(0).arguments["x"].as_array().at(0), int64_t{1} << 62);
}

TEST(Sandbox, AToolsExceptionReachesTheGuest) {
  const Tool fail = MakeTool("fail", [](const Value&) -> Value { throw std::range_error("far"); });
  const RunResult result = Sandbox({}, {.tools = {fail}}).run("fail()");
  EXPECT_EQ(result.error.value().type, "ToolError");
  EXPECT_THAT(result.error.value().message, HasSubstr("far"));
}

TEST(Sandbox, ToolsRunConcurrently) {
  std::latch all(3);
  const Tool meet = MakeTool("meet", [&all](const Value&) {
    all.arrive_and_wait();
    return true;
  });
  EXPECT_TRUE(
      Sandbox({}, {.tools = {meet}}).run("await Promise.all([meet(), meet(), meet()])", "js").ok());
}

TEST(Sandbox, AStuckToolHoldsUpCloseButNotTheTimeOut) {
  std::latch released(1);
  std::atomic<bool> finished = false;
  const Tool stuck = MakeTool("stuck", [&](const Value&) {
    released.wait();
    std::this_thread::sleep_for(milliseconds(50));
    return finished = true;
  });
  Sandbox box({}, {.tools = {stuck}});
  const RunResult result = box.run("stuck()", "python", {.timeout = milliseconds(1000)});
  released.count_down();
  box.close();
  EXPECT_TRUE(finished);
  EXPECT_EQ(result.status, "timeout");
  EXPECT_EQ(result.tool_calls.at(0).outcome, "unknown");
}

TEST(Sandbox, OnlyAnApprovedCallRuns) {
  const Policy policy(Value::parse(R"({"tools": {"echo": {"approval": true, "max_calls": 5}}})"));
  const auto approve = [](const ApprovalRequest& call) { return call.arguments["x"].as_int() < 9; };
  Sandbox box(policy, {.tools = {Echo()}, .approve = approve});
  EXPECT_EQ(box.run("echo(1)").value, 1);
  EXPECT_EQ(box.run("echo(9)").denials.at(0).rule, "tools.echo.approval");
  EXPECT_EQ(box.run("echo('the approver throws')").denials.at(0).rule, "tools.echo.approval");
  EXPECT_EQ(box.budgets()["echo"]["calls"], 4);
  EXPECT_EQ(box.events().as_array().at(0)["event"], "sandbox.open");
  EXPECT_THAT(box.prompt(), HasSubstr("echo("));
  EXPECT_EQ(Sandbox(policy, {.tools = {Echo()}}).run("echo(1)").status, "denied");
}

TEST(Sandbox, CanBeCancelledFromACallback) {
  Sandbox box;
  const RunOptions options{.on_output = [&box](auto, auto) { box.cancel(); }};
  EXPECT_EQ(box.run("print()\nwhile True: pass", "python", options).status, "cancelled");
}

TEST(Sandbox, AThrowingOutputCallbackEndsOnlyItsRun) {
  Sandbox box;
  const RunOptions options{.timeout = std::chrono::hours(1),
                           .on_output = [](auto, auto) { throw std::range_error("full"); }};
  EXPECT_THROW(box.run("print()\nwhile True: pass", "python", options), std::range_error);
  EXPECT_EQ(box.run("1").value, 1);
}

TEST(Sandbox, ServesManyThreads) {
  Sandbox shared;
  std::vector<std::future<bool>> threads(16);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::async(std::launch::async, [&shared, i] {
      const std::string number = std::to_string(i);
      return shared.run(number).value == i && Sandbox().run(number).value == i;
    });
  }
  for (auto& thread : threads) EXPECT_TRUE(thread.get());
}

TEST(Sandbox, AForkedProcessGetsItsOwnAndLeavesItsParentsOpen) {
  Sandbox box;
  const pid_t child = fork();
  if (child == 0) {
    box.close();
    _exit(static_cast<int>(Sandbox().run("7").value.as_int()));
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 7);
  EXPECT_EQ(box.run("1").value, 1);
}

TEST(Sandbox, ThrowsForTheCallersMistakes) {
  EXPECT_THAT([] { Policy(Value::parse(R"({"limits": {"timeuot": 1}})")); },
              ThrowsMessage<PolicyError>(HasSubstr("timeout")));
  EXPECT_THROW(Policy::load("no-such-policy.toml"), PolicyError);
  const Policy with_packages(Value::parse(R"({"environment": {"packages": ["six"]}})"));
  EXPECT_THROW(Sandbox(with_packages, {.tier = "wasm"}), TierUnavailable);
  Sandbox box;
  EXPECT_THAT([&] { box.run("1", "cobol"); }, ThrowsMessage<StockadeError>(HasSubstr("cobol")));
  box.close();
  EXPECT_THAT([&] { box.run("1"); }, ThrowsMessage<StockadeError>(HasSubstr("closed")));
}

TEST_F(WithFolder, APolicysPathsStartAtItsFile) {
  fs::create_directory(folder / "data");
  std::ofstream(folder / "data/a.txt") << "text";
  std::ofstream(folder / "policy.toml") << "[[mounts]]\nhost = 'data'\nguest = '/data'\n";
  Sandbox box(Policy::load(folder / "policy.toml"));
  EXPECT_EQ(box.run("open('/data/a.txt').read()").value, "text");
  EXPECT_EQ(box.run("open('/data/a.txt', 'w')").denials.at(0).rule, "mounts.write");
}

TEST(Files, AreSharedWithTheGuest) {
  Sandbox box;
  const std::string bytes(size_t{2} << 20U, '\xff');
  box.files().write("a/b/in", bytes);
  EXPECT_THAT(box.run("import shutil; shutil.copyfile('a/b/in', 'a/out')").files,
              ElementsAre("/workspace/a/out"));
  EXPECT_TRUE(box.files().read("a/out") == bytes);
  EXPECT_THAT(box.files().list("a"), ElementsAre("b", "out"));
  box.files().remove("a");
  EXPECT_THAT(box.files().list(), ElementsAre());
  EXPECT_THAT([&] { box.files().read("a/out"); },
              testing::Throws<std::system_error>(testing::Property(
                  &std::system_error::code, testing::Eq(std::errc::no_such_file_or_directory))));
}

TEST_F(WithFolder, FoldersMoveInAndOutWithoutFollowingLinks) {
  fs::create_directories(folder / "in/empty");
  std::ofstream(folder / "in/a.txt") << "text";
  std::ofstream(folder / "canary") << "x";
  fs::create_symlink(folder / "canary", folder / "in/link");
  Sandbox box;
  box.files().upload(folder / "in", "project");
  EXPECT_THAT(box.files().list("project"), ElementsAre("a.txt", "empty"));
  box.files().download("project", folder / "out");
  EXPECT_EQ(fs::file_size(folder / "out/a.txt"), 4);
  EXPECT_TRUE(fs::is_directory(folder / "out/empty"));

  fs::create_hard_link(folder / "out/a.txt", folder / "twin");
  box.files().write("project/a.txt", "longer");
  box.files().download("project/a.txt", folder / "out/a.txt");
  EXPECT_EQ(fs::file_size(folder / "out/a.txt"), 6);
  EXPECT_EQ(fs::file_size(folder / "twin"), 4);

  box.files().write("project/link", "overwritten");
  EXPECT_THAT([&] { box.files().download("project", folder / "in"); },
              ThrowsMessage<std::system_error>(HasSubstr("symbolic links")));
  EXPECT_EQ(fs::file_size(folder / "canary"), 1);
}

}  // namespace
}  // namespace stockade
