#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/host_mounts_testing.h"

namespace stockade {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST_F(HostMountsTest, AnUnfitMountIsAClearError) {
  const auto problem = [](std::vector<MountSpec> specs) {
    const Failure failure = MountTable::Open(std::move(specs), {}).failure();
    EXPECT_EQ(failure.code, ErrorCode::kPolicy);
    return failure.message;
  };
  ASSERT_EQ(mkfifo((host / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(problem({ReadOnly("missing", "/m")}),
              AllOf(HasSubstr(host / "missing"), HasSubstr("No such file")));
  EXPECT_THAT(problem({ReadOnly("pipe", "/m")}), HasSubstr("neither a folder nor"));
  EXPECT_THAT(problem({ReadOnly("project", "/")}), HasSubstr("below /"));
  EXPECT_THAT(problem({ReadOnly("project", "/m/x"), ReadOnly("project/a.txt", "/m")}),
              HasSubstr("clashes"));
}

TEST_F(HostMountsTest, ChangesFilesAndAsksOnceForEach) {
  Mount({Writable("project", "/m")});
  EXPECT_EQ(files.Mkdir("/m/d"), 0);
  EXPECT_EQ(files.Put("/m/d/f", "new"), 0);
  const uint64_t handle = files.Open("/m/a.txt", FileRequest::kWrite).handle;
  EXPECT_EQ(files.Rename("/m/d/f", "/m/g"), 0);
  EXPECT_EQ(files.Write(handle, 1, "bc"), 0);
  EXPECT_EQ(files.Truncate(handle, 2), 0);
  EXPECT_EQ(files.Write(handle, 0, "!", FileRequest::kAppend), 0);
  EXPECT_EQ(files.Read(handle).error, EBADF);
  EXPECT_EQ(files.Touch("/m/g"), 0);
  EXPECT_EQ(files.Rmdir("/m/d"), 0);
  EXPECT_EQ(files.Unlink("/m/sub/b.txt"), 0);
  EXPECT_EQ(files.Unlink("/m/missing"), ENOENT);
  EXPECT_EQ(files.Open("/m/g", kOverwrite | FileRequest::kExclusive).error, EEXIST);

  EXPECT_THAT(changes,
              ElementsAre("mkdir /m/d", "write /m/d/f", "rename /m/d/f /m/g", "write /m/a.txt",
                          "set_times /m/g", "remove /m/d", "remove /m/sub/b.txt"));
  EXPECT_EQ(OnHost("project/a.txt") + OnHost("project/g"), "ab!new");
  EXPECT_EQ(files.Stat("/m/g").stat.modified, 5);
  EXPECT_EQ(files.List("/m"), "a.txt g sub/");
  EXPECT_THAT(denials, IsEmpty());
}

TEST_F(HostMountsTest, AChangeThatIsNotAdmittedDoesNotHappen) {
  Mount({Writable("project", "/m")});
  admit = [] { return false; };
  const uint64_t handle = files.Open("/m/a.txt", FileRequest::kWrite).handle;
  for (const int error :
       {files.Put("/m/new", ""), files.Put("/m/a.txt", ""), files.Write(handle, 0, "x"),
        files.Truncate(handle, 0), files.Mkdir("/m/d"), files.Unlink("/m/a.txt"),
        files.Touch("/m/a.txt"), files.Rename("/m/sub", "/m/d")}) {
    EXPECT_EQ(error, EPERM);
  }
  EXPECT_EQ(files.List("/m"), "a.txt sub/");
  EXPECT_EQ(OnHost("project/a.txt"), "a");
}

TEST_F(HostMountsTest, AFileMountShowsThatFileAlone) {
  Mount({Writable("project/a.txt", "/one")});
  EXPECT_EQ(files.Put("/one", "changed"), 0);
  EXPECT_EQ(OnHost("project/a.txt"), "changed");
  EXPECT_EQ(files.Stat("/one/sub").error, ENOTDIR);
  EXPECT_EQ(files.Unlink("/one"), EBUSY);

  std::filesystem::remove(host / "project/a.txt");
  EXPECT_EQ(files.Put("/one", ""), ENOENT);
  Link("project/a.txt", "sub/b.txt");
  EXPECT_EQ(files.Get("/one"), FileClient::Failed(ENOENT));
}

TEST_F(HostMountsTest, MountsNest) {
  Mount({Writable("outside", "/m/x/y"), Writable("project", "/m")});
  EXPECT_EQ(files.Get("/m/x/y/canary"), "canary");
  EXPECT_EQ(files.List("/m", 1), "a.txt sub/ x/");
  EXPECT_EQ(files.List("/m/x"), "y/");
  EXPECT_EQ(files.Stat("/m/x").stat.type, FileType::kDirectory);
  EXPECT_EQ(files.Rename("/m/a.txt", "/m/x/y/a.txt"), EXDEV);
  EXPECT_EQ(files.Rename("/m/sub", "/m/x"), EBUSY);
  EXPECT_EQ(files.Rmdir("/m/x/y"), EBUSY);
  EXPECT_FALSE(Exists("project/x"));
  EXPECT_TRUE(mounts->Covers(PathOf("/m/x")));
  EXPECT_FALSE(mounts->Covers(PathOf("/mx")));
}

TEST_F(HostMountsTest, ListsALargeFolderInPages) {
  std::string expected;
  for (int i = 1000; i < 3500; ++i) {
    Make(Concat("many/", i), "");
    expected += Concat(i, " ");
  }
  Mount({ReadOnly("many", "/m")});
  EXPECT_EQ(files.List("/m", 100), Trim(expected));
  EXPECT_EQ(files.List("/m"), Trim(expected));
}

TEST_F(HostMountsTest, AddedBytesAndEntriesCount) {
  Mount({Writable("project", "/m")});
  const std::string most(kQuota - MountQuota::kEntryCost, 'x');
  EXPECT_EQ(files.Put("/m/f", most + "x"), ENOSPC);
  EXPECT_EQ(files.Put("/m/f", most), 0);
  EXPECT_EQ(files.Put("/m/f", most), 0);
  EXPECT_EQ(files.Mkdir("/m/d"), ENOSPC);
  EXPECT_EQ(files.Put("/m/g", ""), ENOSPC);
  const uint64_t handle = files.Open("/m/a.txt", FileRequest::kWrite).handle;
  EXPECT_EQ(files.Write(handle, 0, "z"), 0);
  EXPECT_EQ(files.Write(handle, 0, "z", FileRequest::kAppend), ENOSPC);
  EXPECT_EQ(files.Truncate(handle, kMaxFileSize), ENOSPC);
  EXPECT_EQ(files.Rename("/m/sub/b.txt", "/m/f"), 0);
  EXPECT_EQ(files.Put("/m/g", most), 0);
}

TEST_F(HostMountsTest, OnlySpaceThatWasChargedAndIsFreeComesBack) {
  Make("project/big", std::string(kQuota, 'x'));
  Mount({Writable("project", "/m")});
  const std::string half(kQuota / 2, 'x');
  const uint64_t handle = files.Open("/m/f", kOverwrite).handle;
  ASSERT_EQ(files.Write(handle, 0, half), 0);
  ASSERT_EQ(files.Unlink("/m/big"), 0);
  ASSERT_EQ(files.Unlink("/m/f"), 0);
  EXPECT_EQ(files.Put("/m/g", half), ENOSPC);
  mounts->CloseAll();
  EXPECT_EQ(files.Put("/m/g", half), 0);
  EXPECT_EQ(files.Write(handle, 0, "x"), EBADF);
}

TEST_F(HostMountsTest, BoundsItsHandles) {
  Mount({Writable("project", "/m")});
  for (size_t i = 0; i < HostMounts::kMaxHandles; ++i)
    ASSERT_EQ(files.Open("/m/a.txt", 0).error, 0);
  EXPECT_EQ(files.Put("/m/new", ""), EMFILE);
  EXPECT_FALSE(Exists("project/new"));
}

TEST_F(HostMountsTest, LeavesTheProcessSomeDescriptors) {
  Mount({ReadOnly("project", "/m")});
  rlimit saved{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &saved), 0);
  const rlimit low{100, saved.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  int error = 0;
  while (error == 0) error = files.Open("/m/a.txt", 0).error;
  const bool can_open = MakeSocketPair().ok();
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &saved), 0);
  EXPECT_EQ(error, ENFILE);
  EXPECT_TRUE(can_open);
}

TEST_F(HostMountsTest, RootLeavesNoRootOwnedOrSetIdFiles) {
  if (chown((host / "project").c_str(), 1234, 5678) != 0) GTEST_SKIP() << "needs root";
  ASSERT_EQ(chmod((host / "project/a.txt").c_str(), 06755), 0);
  Mount({Writable("project", "/m")});
  ASSERT_EQ(files.Mkdir("/m/d"), 0);
  ASSERT_EQ(files.Put("/m/d/f", ""), 0);
  ASSERT_EQ(files.Put("/m/a.txt", "x"), 0);
  struct stat status{};
  for (const char* name : {"project/d", "project/d/f"}) {
    ASSERT_EQ(stat((host / name).c_str(), &status), 0);
    EXPECT_EQ(status.st_uid, 1234);
    EXPECT_EQ(status.st_gid, 5678);
  }
  ASSERT_EQ(stat((host / "project/a.txt").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 07777, 0755);
}

}  // namespace
}  // namespace stockade
