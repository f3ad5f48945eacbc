#include "worker/fs/vfs.h"

#include <thread>

#include "fs/vfs_testing.h"

namespace stockade {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class VfsTest : public ::testing::Test {
 protected:
  VfsTest() {
    remote.files.Provide(PathOf("/mnt/data"));
    remote.files.Provide(PathOf("/workspace/deep/project"));
  }

  const std::string pack = MakePack({{"/usr/lib/python3.14/json.py", "flat"},
                                     {"/usr/lib/python3.14/json/__init__.py", "package"},
                                     {"/usr/lib/python3.14/json/tool.py", ""},
                                     {"/usr/lib/python3.14/json0", ""},
                                     {"/usr/share/zoneinfo/UTC", "zone"}});
  Remote remote;
  Vfs vfs{1 << 20,
          *Library::Open(pack),
          {{PathOf("/mnt/data")},
           {PathOf("/workspace/deep/project")},
           {PathOf("/tmp/one.csv"), true},
           {PathOf("/usr/local")}},
          remote};
  FileClient files{vfs};
};

TEST(Library, RefusesADamagedPack) {
  const std::string pack = MakePack({{"/usr/share/zoneinfo/UTC", "zone"}});
  EXPECT_TRUE(Library::Open(pack).ok());
  for (size_t size = 0; size < pack.size(); ++size) {
    EXPECT_THAT(Library::Open(pack.substr(0, size)).failure().message, HasSubstr("damaged"));
  }
  EXPECT_FALSE(Library::Open("X" + pack.substr(1)).ok());
}

TEST_F(VfsTest, ReadsTheLibraryWithoutTheRemote) {
  EXPECT_EQ(files.Get("/usr/lib/python3.14/json/__init__.py"), "package");
  EXPECT_EQ(files.Get("/usr/lib/python3.14/missing.py"), FileClient::Failed(ENOENT));
  EXPECT_EQ(files.List("/usr/lib/python3.14", 1), "json/ json.py json0");
  EXPECT_EQ(files.List("/usr/share/zoneinfo/UTC"), FileClient::Failed(ENOTDIR));
  EXPECT_EQ(files.Stat("/usr/share/zoneinfo/UTC").stat.size, 4);
  EXPECT_EQ(files.Stat("/usr/lib/python3.14/js").error, ENOENT);
  const uint64_t handle = files.Open("/usr/share/zoneinfo/UTC", FileRequest::kRead).handle;
  EXPECT_EQ(files.Read(handle, 1, 2).data, "on");
  EXPECT_EQ(files.Read(handle, 99, 2).data, "");
  EXPECT_EQ(files.Write(handle, 0, "x"), EBADF);
  EXPECT_THAT(remote.requests, IsEmpty());
}

TEST_F(VfsTest, ListsTheWayToEveryMount) {
  files.Put("/tmp/z", "");
  for (const uint64_t page_size : {0, 1}) {
    EXPECT_EQ(files.List("/", page_size), "dev/ mnt/ tmp/ usr/ workspace/");
    EXPECT_EQ(files.List("/mnt", page_size), "data/");
    EXPECT_EQ(files.List("/usr", page_size), "lib/ local/ share/");
    EXPECT_EQ(files.List("/workspace/deep", page_size), "project/");
    EXPECT_EQ(files.List("/tmp", page_size), "one.csv z");
  }
  EXPECT_EQ(files.Stat("/mnt").stat.type, FileType::kDirectory);
  EXPECT_THAT(remote.requests, IsEmpty());
}

TEST_F(VfsTest, TheWayToAMountCanBeUsedButNotMoved) {
  EXPECT_EQ(files.Put("/workspace/deep/note", "x"), 0);
  EXPECT_EQ(files.Rename("/workspace/deep", "/workspace/other"), EBUSY);
  EXPECT_EQ(files.Rmdir("/tmp"), EBUSY);
  EXPECT_EQ(files.Mkdir("/workspace/empty"), 0);
  EXPECT_EQ(files.Rename("/workspace/empty", "/tmp"), EBUSY);
  for (const char* path : {"/", "/mnt", "/usr", "/workspace"}) EXPECT_EQ(files.Mkdir(path), EEXIST);
  EXPECT_THAT(remote.requests, IsEmpty());
}

TEST_F(VfsTest, LeavesEveryDenialToTheRemote) {
  remote.error = EACCES;
  EXPECT_EQ(files.Stat("/etc/hosts").error, ENOENT);
  EXPECT_THAT(remote.requests, IsEmpty());
  EXPECT_EQ(files.Open("/etc/hosts", FileRequest::kRead).error, EACCES);
  EXPECT_EQ(files.List("/etc"), FileClient::Failed(EACCES));
  EXPECT_EQ(files.Put("/workspace2", ""), EACCES);
  EXPECT_EQ(files.Put("/usr/share/zoneinfo/UTC", ""), EACCES);
  EXPECT_EQ(files.Mkdir("/new"), EACCES);
  EXPECT_EQ(files.Unlink("/dev/null"), EACCES);
  EXPECT_EQ(files.Rename("/workspace/a", "/etc/a"), EACCES);
  EXPECT_THAT(remote.requests, SizeIs(7));
}

TEST_F(VfsTest, KeepsMountedAndOwnFilesApart) {
  const uint64_t mounted = files.Open("/workspace/deep/project/f", kOverwrite).handle;
  const uint64_t own = files.Open("/workspace/f", kOverwrite).handle;
  files.Write(mounted, 0, "mounted");
  files.Write(own, 0, "own");
  EXPECT_EQ(FileClient(remote.files).Get("/workspace/deep/project/f"), "mounted");
  EXPECT_EQ(files.Rename("/workspace/f", "/mnt/data/f"), EXDEV);
  EXPECT_EQ(files.Rename("/workspace/deep/project/f", "/tmp/f"), EXDEV);
  EXPECT_EQ(files.Rename("/workspace/f", "/tmp/f"), 0);
  EXPECT_EQ(files.Get("/tmp/f"), "own");
  EXPECT_THAT(vfs.TakeChanges().written, ElementsAre("/tmp/f"));
}

TEST_F(VfsTest, AMountMayBeTheWorkspace) {
  Vfs mounted(1 << 20, Library(), {{PathOf("/workspace")}}, remote);
  EXPECT_EQ(FileClient(mounted).Put("/workspace/f", "x"), 0);
  EXPECT_EQ(FileClient(remote.files).Get("/workspace/f"), "x");
  EXPECT_EQ(FileClient(mounted).List("/"), "dev/ tmp/ workspace/");
}

TEST_F(VfsTest, NullSwallowsEverything) {
  EXPECT_EQ(files.Put("/dev/null", "x"), 0);
  EXPECT_EQ(files.Get("/dev/null"), "");
  EXPECT_EQ(files.List("/dev"), "null");
}

TEST_F(VfsTest, TheOwnerNeverReachesTheRemote) {
  for (const char* path : {"/mnt/data/f", "/etc/f"}) {
    EXPECT_EQ(vfs.HandleLocally({.op = FileOp::kOpen, .path = PathOf(path)}).error, EACCES);
  }
  EXPECT_THAT(remote.requests, IsEmpty());
}

TEST_F(VfsTest, TheOwnerIsServedWhileTheGuestWaitsForTheRemote) {
  remote.meanwhile = [this] {
    std::thread([this] {
      vfs.HandleLocally({.op = FileOp::kMkdir, .path = PathOf("/tmp/d")});
    }).join();
  };
  EXPECT_EQ(files.Stat("/mnt/data").error, 0);
  EXPECT_EQ(files.Stat("/tmp/d").error, 0);
}

TEST_F(VfsTest, TwoThreadsShareTheFiles) {
  const auto churn = [this](const std::string& path) {
    for (int i = 0; i < 2000; ++i) {
      files.Put(path, Concat(i));
      ASSERT_EQ(files.Get(path), Concat(i));
      vfs.TakeChanges();
      files.Unlink(path);
    }
  };
  const std::jthread other(churn, "/tmp/a");
  churn("/tmp/b");
}

TEST_F(VfsTest, ClosesThatCouldNotBeSentAreSentLater) {
  const uint64_t space = remote.files.space_left();
  const uint64_t abandoned = files.Open("/mnt/data/f", kOverwrite).handle;
  const uint64_t interrupted = files.Open("/mnt/data/f", kOverwrite).handle;
  files.Unlink("/mnt/data/f");
  remote.requests.clear();
  vfs.Abandon(abandoned);
  EXPECT_THAT(remote.requests, IsEmpty());
  remote.error = EINTR;
  EXPECT_EQ(files.Close(interrupted), 0);
  remote.error = 0;
  EXPECT_LT(remote.files.space_left(), space);
  files.Stat("/mnt/data");
  EXPECT_EQ(remote.files.space_left(), space);
}

}  // namespace
}  // namespace stockade
