#include <sys/stat.h>

#include "sandbox/host_mounts_testing.h"

namespace stockade {
namespace {

using ::testing::IsEmpty;

class MountRules : public HostMountsTest {
 protected:
  int TryRead(std::string_view path) { return files.Open(path, FileRequest::kRead).error; }
};

TEST_F(MountRules, ADenialSaysWhereToGoInstead) {
  Mount({ReadOnly("project", "/in"), Writable("outside", "/out")});
  EXPECT_EQ(TryRead("/in/a.txt"), 0);
  EXPECT_EQ(TryRead("/else\nwhere"), EACCES);
  ASSERT_EQ(denials.size(), 1);
  EXPECT_EQ(denials[0].path, "/else\nwhere");
  EXPECT_EQ(
      denials[0].message,
      "/else\\nwhere is outside the folders that this sandbox may use. You can read and write "
      "/workspace, /tmp, /out. You can read /in.");
}

TEST_F(MountRules, WithoutAMountEverythingIsDenied) {
  Mount({});
  EXPECT_TRUE(Denied(TryRead(host / "project/a.txt"), "mounts"));
  EXPECT_TRUE(Denied(files.Mkdir("/workspace/d"), "mounts"));
  EXPECT_EQ(files.Rename("/workspace/a", "/else/a"), EACCES);
  EXPECT_EQ(denials.at(0).path, "/else/a");
  EXPECT_EQ(files.Read(1).error, EBADF);
}

TEST_F(MountRules, AReadOnlyMountRefusesEveryChange) {
  Mount({ReadOnly("project", "/m")});
  EXPECT_EQ(files.Get("/m/sub/b.txt"), "b");
  for (const uint32_t flags : {FileRequest::kWrite, FileRequest::kTruncate, FileRequest::kCreate}) {
    EXPECT_TRUE(Denied(files.Open("/m/a.txt", flags).error, "mounts.write", EROFS));
  }
  EXPECT_TRUE(Denied(files.Put("/m/new", ""), "mounts.write", EROFS));
  EXPECT_TRUE(Denied(files.Mkdir("/m/new"), "mounts.write", EROFS));
  EXPECT_TRUE(Denied(files.Rmdir("/m/sub"), "mounts.write", EROFS));
  EXPECT_TRUE(Denied(files.Unlink("/m/a.txt"), "mounts.write", EROFS));
  EXPECT_TRUE(Denied(files.Touch("/m/a.txt"), "mounts.write", EROFS));
  EXPECT_TRUE(Denied(files.Rename("/m/a.txt", "/m/new"), "mounts.write", EROFS));

  const uint64_t handle = files.Open("/m/a.txt", FileRequest::kRead).handle;
  EXPECT_EQ(files.Write(handle, 0, "x"), EBADF);
  EXPECT_EQ(files.Truncate(handle, 0), EINVAL);
  EXPECT_EQ(Handle({.op = FileOp::kSetTimes, .handle = handle, .modified = 5}).error, EBADF);
  EXPECT_EQ(OnHost("project/a.txt"), "a");
  EXPECT_THAT(changes, IsEmpty());
}

TEST_F(MountRules, LinksThatStayInsideWork) {
  Link("project/sub/up", "../a.txt");
  Link("project/folder", "sub/");
  Link("project/sub/top", "..");
  Link("project/dangling", "folder/made");
  Link("project/loop", "loop");
  Mount({Writable("project", "/m")});
  EXPECT_EQ(files.Get("/m/folder/up"), "a");
  EXPECT_EQ(files.List("/m/sub/top/folder"), "b.txt top@ up@");
  EXPECT_EQ(files.Stat("/m/sub/top").stat, files.Stat("/m").stat);
  EXPECT_EQ(files.Ask(FileOp::kReadLink, "/m/sub/up").data, "../a.txt");
  EXPECT_EQ(files.Ask(FileOp::kStat, "/m/folder", FileRequest::kNoFollow).stat.type,
            FileType::kLink);
  EXPECT_EQ(files.Open("/m/sub/up", FileRequest::kNoFollow).error, ELOOP);
  EXPECT_EQ(files.Put("/m/dangling", "x"), 0);
  EXPECT_EQ(OnHost("project/sub/made"), "x");
  EXPECT_EQ(TryRead("/m/loop"), ELOOP);
  EXPECT_THAT(denials, IsEmpty());
}

TEST_F(MountRules, NoLinkLeadsOut) {
  Link("project/relative", "../outside");
  Link("project/absolute", host / "outside");
  Link("project/chain", "sub/../relative");
  Link("project/file", "../outside/canary");
  Link("project/new", "../outside/new");
  Link("project/parent", "..");
  std::filesystem::create_directory(host / "outside/empty");
  Mount({Writable("project", "/m")});
  for (const std::string out : {"/m/relative", "/m/absolute", "/m/chain", "/m/parent/outside"}) {
    SCOPED_TRACE(out);
    EXPECT_EQ(files.Stat(out + "/canary").error, ENOENT);
    EXPECT_TRUE(Denied(TryRead(out + "/canary"), "mounts"));
    EXPECT_TRUE(Denied(files.Ask(FileOp::kList, out).error, "mounts"));
    EXPECT_TRUE(Denied(files.Put(out + "/new", ""), "mounts"));
    EXPECT_TRUE(Denied(files.Mkdir(out + "/new"), "mounts"));
    EXPECT_TRUE(Denied(files.Rmdir(out + "/empty"), "mounts"));
    EXPECT_TRUE(Denied(files.Unlink(out + "/canary"), "mounts"));
    EXPECT_TRUE(Denied(files.Touch(out), "mounts"));
    EXPECT_TRUE(Denied(files.Rename(out + "/canary", "/m/taken"), "mounts"));
    EXPECT_TRUE(Denied(files.Rename("/m/a.txt", out + "/canary"), "mounts"));
  }
  EXPECT_TRUE(Denied(files.Ask(FileOp::kList, "/m/parent").error, "mounts"));
  EXPECT_TRUE(Denied(files.Put("/m/file", ""), "mounts"));
  EXPECT_TRUE(Denied(files.Put("/m/new", ""), "mounts"));
  EXPECT_THAT(changes, IsEmpty());
  EXPECT_EQ(files.Unlink("/m/file"), 0);
  EXPECT_EQ(OnHost("outside/canary"), "canary");
  EXPECT_FALSE(Exists("outside/new"));
}

TEST_F(MountRules, ALinkThatAppearsAfterTheChecksIsNotFollowed) {
  Mount({Writable("project", "/m")});
  for (const std::string name : {"a.txt", "new"}) {
    admit = [&] {
      std::filesystem::remove(host / ("project/" + name));
      Link("project/" + name, "../outside/canary");
      return true;
    };
    EXPECT_NE(files.Put("/m/" + name, "x"), 0);
  }
  EXPECT_EQ(OnHost("outside/canary"), "canary");
}

TEST_F(MountRules, APipeIsListedButNeverOpened) {
  ASSERT_EQ(mkfifo((host / "project/pipe").c_str(), 0600), 0);
  Mount({Writable("project", "/m")});
  EXPECT_EQ(files.Stat("/m/pipe").stat.type, FileType::kOther);
  EXPECT_TRUE(Denied(TryRead("/m/pipe"), "mounts"));
  EXPECT_TRUE(Denied(files.Put("/m/pipe", ""), "mounts"));
}

TEST_F(MountRules, TheProcessFileSystemStaysClosed) {
  Mount({{"/proc/self", PathOf("/self")}});
  EXPECT_TRUE(Denied(TryRead("/self/comm"), "mounts"));
}

TEST_F(MountRules, AReadOnlyPartOfAWritableMountHoldsAgainstLinks) {
  Make("project/sub/deep/c.txt", "c");
  Link("project/side", "sub/deep");
  Link("project/alias", "a.txt");
  Link("project/self", ".");
  Mount({Writable("project", "/m"), ReadOnly("project/sub", "/m/sub"),
         ReadOnly("project/a.txt", "/m/a.txt")});
  EXPECT_EQ(files.Get("/m/side/c.txt"), "c");
  EXPECT_EQ(files.Put("/m/self/free", ""), 0);
  for (const char* path : {"/m/sub/b.txt", "/m/side/c.txt", "/m/side/new", "/m/alias"}) {
    EXPECT_TRUE(Denied(files.Put(path, ""), "mounts.write", EROFS)) << path;
  }
  EXPECT_TRUE(Denied(files.Rename("/m/self/sub", "/m/moved"), "mounts.write", EROFS));
}

TEST_F(MountRules, AnotherMountsHostPathCannotBeRedirected) {
  Link("project/out", "../outside");
  Mount({Writable("project", "/m"), ReadOnly("project/sub", "/other")});
  EXPECT_TRUE(Denied(files.Rename("/m/sub", "/m/old"), "mounts"));
  EXPECT_EQ(files.Rename("/m/out", "/m/elsewhere"), 0);
}

TEST_F(MountRules, ThePolicyCanBeReadButNotChanged) {
  Make("project/real/conf/policy.toml", "policy");
  Link("project/current", "real");
  Link("project/alias", "real/conf/policy.toml");
  std::filesystem::create_hard_link(host / "project/real/conf/policy.toml", host / "project/twin");
  Mount({Writable("project", "/m")}, {.policy = host / "project/current/conf/policy.toml"});
  const std::string policy = "/m/real/conf/policy.toml";
  EXPECT_EQ(files.Get(policy), "policy");
  EXPECT_EQ(files.Put("/m/real/conf/other.toml", ""), 0);
  for (const char* path : {policy.c_str(), "/m/alias", "/m/twin"}) {
    EXPECT_TRUE(Denied(files.Put(path, ""), "policy")) << path;
  }
  for (const char* path : {policy.c_str(), "/m/real/conf", "/m/real", "/m/current"}) {
    EXPECT_TRUE(Denied(files.Rename(path, "/m/moved"), "policy")) << path;
    EXPECT_TRUE(Denied(files.Rename("/m/a.txt", path), "policy")) << path;
  }
  EXPECT_TRUE(Denied(files.Unlink(policy), "policy"));
  EXPECT_TRUE(Denied(files.Unlink("/m/current"), "policy"));

  // An editor removes the file, and then writes a new one.
  std::filesystem::remove(host / "project/real/conf/policy.toml");
  EXPECT_TRUE(Denied(files.Put(policy, ""), "policy"));
  Make("project/real/conf/policy.toml", "edited");
  EXPECT_TRUE(Denied(files.Put(policy, ""), "policy"));
}

TEST_F(MountRules, TheLogCannotBeMadeReadOrChanged) {
  Mount({Writable("project", "/m"), ReadOnly("project/sub", "/view")},
        {.audit_log = host / "project/sub/log"});
  EXPECT_TRUE(Denied(files.Put("/m/sub/log", ""), "audit.path"));
  EXPECT_TRUE(Denied(files.Mkdir("/m/sub/log"), "audit.path"));
  Make("project/sub/log", "records");
  Link("project/alias", "sub/log");
  for (const char* path : {"/m/sub/log", "/view/log", "/m/alias"}) {
    EXPECT_TRUE(Denied(TryRead(path), "audit.path")) << path;
  }
  EXPECT_TRUE(Denied(files.Unlink("/m/sub/log"), "audit.path"));
  EXPECT_TRUE(Denied(files.Rename("/m/sub", "/m/moved"), "audit.path"));
  EXPECT_EQ(files.Get("/view/b.txt"), "b");
}

}  // namespace
}  // namespace stockade
