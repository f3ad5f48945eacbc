#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/fd.h"
#include "base/text.h"
#include "gate/audit_reader.h"
#include "gate/gate_fixture.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// While it lives, this process's files cannot grow past `size`, as on a full disk.
class FullDisk {
 public:
  explicit FullDisk(size_t size) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{size, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    (void)std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

Result<std::string> Append(AuditLog& log, std::string_view note = "a") {
  return log.Append(WallTime(), "box", "note", Json::Object{{"note", note}});
}

class AuditFile : public ::testing::Test {
 protected:
  void TearDown() override { unlink(path.c_str()); }

  std::shared_ptr<AuditLog> Open() const { return Must(AuditLog::Open(path)); }
  void Add(int count) const {
    while (count-- > 0) Must(Append(*Open()));
  }
  std::string Text() const { return Must(ReadFile(path, SIZE_MAX)); }
  void Replace(std::string_view text) const {
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    Must(WriteAll(file.get(), text));
  }
  std::vector<std::string> Lines() const {
    const std::string text = Text();
    const Names lines = Split(text, '\n');
    return {lines.begin(), lines.end() - 1};
  }
  void ReplaceLines(const std::vector<std::string>& lines) const {
    Replace(Join(lines, "\n") + "\n");
  }
  std::string Verify(std::optional<std::string_view> head = std::nullopt) const {
    const AuditReport report = Must(ReadAuditLog(path, head));
    if (report.broken) return Concat("line ", report.broken->line, ": ", report.broken->reason);
    return Concat(report.head.seq, " records, ", report.torn_lines, " torn");
  }

  const std::string path = Concat(::testing::TempDir(), "stockade-audit-", getpid(), ".jsonl");
};

TEST(Sha256, GivesTheStandardDigest) {
  EXPECT_EQ(Sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_F(AuditFile, ChainsRecordsInAPrivateFile) {
  const auto log = Open();
  const std::string first = Must(log->Append(WallTime(1'709'251'199s + 42us), "box", "x", Json()));
  EXPECT_EQ(first, Concat(R"({"version":1,"seq":1,"time":"2024-02-29T23:59:59.000042Z",)",
                          R"("sandbox":"box","event":"x","prev":")", std::string(64, '0'), "\"}"));
  const std::string second = Must(Append(*log, "two\nlines\xFF"));
  EXPECT_EQ(Value(second)["prev"], Json(Sha256(first)));
  EXPECT_EQ(Text(), Concat(first, '\n', second, '\n'));
  EXPECT_EQ(Must(ReadAuditLog(path)).head.hash, Sha256(second));
  struct stat file{};
  ASSERT_EQ(stat(path.c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777U, 0600U);
}

TEST_F(AuditFile, TakesTurnsAmongWritersOfOneProcess) {
  const auto one = Open();
  const auto other = Open();
  for (const size_t size : {0U, 900U, 1024U, 5'000'000U, 1U}) {
    Must(Append(*one, std::string(size, 'x')));
    Must(Append(*other));
  }
  EXPECT_EQ(Verify(), "10 records, 0 torn");
}

TEST_F(AuditFile, TakesTurnsAmongProcesses) {
  std::vector<pid_t> children;
  while (children.size() < 4) {
    if (children.emplace_back(fork()) != 0) continue;
    const auto log = AuditLog::Open(path);
    bool ok = log.ok();
    for (int i = 0; ok && i < 500; ++i) ok = Append(**log).ok();
    _exit(ok ? 0 : 1);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(Verify(), "2000 records, 0 torn");
}

TEST_F(AuditFile, FailsInsteadOfWaitingForEverForItsLock) {
  const auto log = Open();
  {
    const Fd holder(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    ASSERT_EQ(flock(holder.get(), LOCK_EX), 0);
    const Result<std::string> line = Append(*log);
    ASSERT_THAT(Problem(line), HasSubstr("holds its lock"));
    EXPECT_EQ(line.failure().code, ErrorCode::kAudit);
  }
  Must(Append(*log));
  EXPECT_EQ(Verify(), "1 records, 0 torn");
}

TEST_F(AuditFile, GoesOnAfterACrashAtAnyByteAndDeletesNothing) {
  Add(2);
  const std::string whole = Text();
  for (size_t size = 0; size < whole.size(); ++size) {
    Replace(whole.substr(0, size));
    ASSERT_THAT(Verify(), HasSubstr(" records, ")) << size;
    Add(1);
    ASSERT_THAT(Verify(), HasSubstr(" records, ")) << size;
    ASSERT_THAT(Text(), StartsWith(whole.substr(0, size)));
  }
}

TEST_F(AuditFile, GoesOnAfterASecondCrashAtAnyByteOfItsRecovery) {
  Add(1);
  const std::string torn = Text() + R"({"version":1,"se)";
  Replace(torn);
  EXPECT_EQ(Verify(), "1 records, 1 torn");
  Add(1);
  EXPECT_EQ(Verify(), "3 records, 1 torn");
  const std::string recovered = Text();
  for (size_t size = torn.size(); size < recovered.size(); ++size) {
    Replace(recovered.substr(0, size));
    ASSERT_THAT(Verify(), HasSubstr(" records, ")) << size;
    Add(1);
    ASSERT_THAT(Verify(), HasSubstr(" records, ")) << size;
  }
}

TEST_F(AuditFile, GrantsAndSpendsNothingWhileItCannotBeWritten) {
  TestGate box("[tools.pay]\nmax_calls = 2", kTools, path);
  EXPECT_THAT(box.Pay("1"), StartsWith("granted"));
  const Result<Decision> decision = [&] {
    const FullDisk full(Text().size() + 30);
    return box.gate.Admit(1, "pay", R"({"args": [1]})");
  }();
  ASSERT_FALSE(decision.ok());
  EXPECT_EQ(decision.failure().code, ErrorCode::kAudit);
  EXPECT_EQ(box.Records().size(), 1U);
  EXPECT_THAT(box.Pay("1"), StartsWith("granted"));
  EXPECT_EQ(Verify(), "3 records, 1 torn");
}

TEST_F(AuditFile, ShowsTheFirstRecordThatWasTamperedWith) {
  Add(4);
  const std::vector<std::string> lines = Lines();
  const auto verify = [this](const std::vector<std::string>& changed) {
    ReplaceLines(changed);
    return Verify();
  };
  std::string edited = lines[1];
  edited.replace(edited.find("\"a\""), 3, "\"b\"");
  EXPECT_THAT(verify({lines[0], edited, lines[2]}),
              StartsWith("line 3: its prev is not the hash of line 2"));
  EXPECT_THAT(verify({lines[0], lines[2]}), StartsWith("line 2: its seq is 3 where 2 is due"));
  EXPECT_THAT(verify({lines[1], lines[2]}), StartsWith("line 1: its seq is 2"));
  EXPECT_THAT(verify({lines[0], lines[0]}), StartsWith("line 2: its seq is 1"));
  EXPECT_THAT(verify({lines[0], lines[1].substr(0, 40)}),
              StartsWith("line 2: it is not valid JSON"));
  EXPECT_THAT(verify({lines[0], lines[1].substr(0, 40) + "<torn>", lines[2]}),
              StartsWith("line 3: it follows a torn line"));
  EXPECT_THAT(verify({lines[0], "{<torn>", lines[1]}),
              StartsWith("line 3: it follows a torn line"));
  EXPECT_THAT(verify({lines[0] + "\r"}), HasSubstr("CRLF"));
}

TEST_F(AuditFile, ATornLineShieldsNeitherItselfNorTheRecordBefore) {
  Add(1);
  Replace(Text() + R"({"note":"a")");
  Add(1);
  for (const size_t index : {0U, 1U}) {
    const std::vector<std::string> lines = Lines();
    std::vector<std::string> changed = lines;
    changed[index].replace(changed[index].find("\"a\""), 3, "\"b\"");
    ReplaceLines(changed);
    EXPECT_THAT(Verify(), StartsWith("line 3: it follows a torn line"));
    ReplaceLines(lines);
  }
}

TEST_F(AuditFile, AKeptHeadExposesShorteningButAllowsGrowth) {
  Add(2);
  const std::vector<std::string> lines = Lines();
  const std::string head = Sha256(lines[1]);
  Add(1);
  EXPECT_EQ(Verify(head), "3 records, 0 torn");
  ReplaceLines({lines[0]});
  EXPECT_EQ(Verify(), "1 records, 0 torn");
  EXPECT_THAT(Verify(head), HasSubstr("shortened or rewritten"));
}

TEST_F(AuditFile, StartsANewChainWhenTheFileIsRotatedAway) {
  const auto log = Open();
  Must(Append(*log));
  unlink(path.c_str());
  Must(Append(*log));
  EXPECT_EQ(Verify(), "1 records, 0 torn");
}

TEST_F(AuditFile, LeavesOtherFilesAlone) {
  for (const char* text :
       {"[limits]\n", "notes", "{\"a\": 1}", "{\n  \"a\": 1\n}", "{\"version\": 2}\n"}) {
    Replace(text);
    EXPECT_THAT(Problem(AuditLog::Open(path)), HasSubstr("cannot be continued")) << text;
    EXPECT_EQ(Text(), text);
  }
  unlink(path.c_str());
  EXPECT_THAT(Problem(AuditLog::Open(path + "/x")), HasSubstr("No such file or directory"));
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(Problem(AuditLog::Open(path)), HasSubstr("not a regular file"));
}

TEST(Recorder, KeepsTheLatestRecordsWithinItsBounds) {
  TestGate box("");
  size_t heard = 0;
  box.recorder.Listen([&heard](std::string_view /*line*/) { ++heard; });
  for (int i = 0; i < 1005; ++i) Must(box.recorder.Record("note"));
  EXPECT_EQ(heard, 1005U);
  EXPECT_EQ(box.Records().size(), Recorder::kMaxKeptRecords);
  EXPECT_EQ(box.Records().front()["seq"], Json(6));

  const std::string code(Recorder::kMaxKeptBytes, 'x');
  Must(box.recorder.Record("run.start", Json::Object{{"code", code}}));
  EXPECT_EQ(box.Events(), std::vector<std::string>{"run.start"});
}

}  // namespace
}  // namespace stockade
