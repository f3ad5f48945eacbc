#include "worker/fs/memory_fs.h"

#include <cerrno>

#include "file_testing.h"

namespace stockade {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr uint64_t kQuota = 1 << 20;
constexpr uint64_t kShortNameCost = MemoryFs::kEntryCost + 1;

class MemoryFsTest : public ::testing::Test {
 protected:
  MemoryFs memory{kQuota};
  FileClient files{memory};
};

TEST_F(MemoryFsTest, FillsToTheLastByteOfTheQuota) {
  const uint64_t handle = files.Open("/f", kOverwrite).handle;
  EXPECT_EQ(files.Write(handle, 0, std::string(kQuota - kShortNameCost + 1, 'x')), ENOSPC);
  EXPECT_EQ(files.Stat("/f").stat.size, 0);
  EXPECT_EQ(files.Write(handle, 0, std::string(kQuota - kShortNameCost, 'x')), 0);
  EXPECT_EQ(files.Write(handle, 0, "y", FileRequest::kAppend), ENOSPC);
  EXPECT_EQ(files.Write(handle, 0, "y"), 0);
  EXPECT_EQ(files.Mkdir("/d"), ENOSPC);
  EXPECT_EQ(files.Rename("/f", "/longer"), ENOSPC);
  EXPECT_EQ(files.Rename("/f", "/g"), 0);
}

TEST_F(MemoryFsTest, CountsHolesAndEmptyFiles) {
  const uint64_t handle = files.Open("/f", kOverwrite).handle;
  EXPECT_EQ(files.Truncate(handle, kMaxFileSize), ENOSPC);
  EXPECT_EQ(files.Write(handle, kQuota, "x"), ENOSPC);
  size_t count = 0;
  while (files.Put(Concat("/", 10'000 + count), "") == 0) ++count;
  EXPECT_EQ(count, (kQuota - kShortNameCost) / (MemoryFs::kEntryCost + 5));
}

TEST_F(MemoryFsTest, ARemovedFileWorksAndCountsUntilItIsClosed) {
  const uint64_t handle = files.Open("/f", kOverwrite | FileRequest::kRead).handle;
  ASSERT_EQ(files.Unlink("/f"), 0);
  EXPECT_EQ(files.Write(handle, 0, "still here"), 0);
  EXPECT_EQ(files.Read(handle).data, "still here");
  EXPECT_EQ(memory.space_left(), kQuota - MemoryFs::kEntryCost - 10);
  EXPECT_THAT(memory.TakeChanges().written, IsEmpty());
  EXPECT_EQ(files.Close(handle), 0);
  EXPECT_EQ(memory.space_left(), kQuota);
  EXPECT_EQ(files.Close(handle), EBADF);
}

TEST_F(MemoryFsTest, ProvidedFoldersAreFreeAndUnreported) {
  memory.Provide(PathOf("/a/b"));
  EXPECT_EQ(files.List("/a"), "b/");
  EXPECT_EQ(memory.space_left(), kQuota);
  EXPECT_THAT(memory.TakeChanges().folders, IsEmpty());
}

TEST_F(MemoryFsTest, ACopyIsIndependent) {
  const std::string data(3 * FileContent::kChunkSize, 'a');
  files.Put("/f", data);
  MemoryFs copy = memory;
  FileClient copied(copy);
  const uint64_t handle = copied.Open("/f", FileRequest::kWrite).handle;
  copied.Write(handle, 1, "b");
  copied.Truncate(handle, FileContent::kChunkSize + 1);
  EXPECT_EQ(copied.Get("/f"), "ab" + data.substr(0, FileContent::kChunkSize - 1));
  EXPECT_EQ(files.Get("/f"), data);
}

TEST_F(MemoryFsTest, BoundsItsHandles) {
  files.Put("/f", "");
  for (size_t i = 0; i < MemoryFs::kMaxHandles; ++i) ASSERT_EQ(files.Open("/f", 0).error, 0);
  EXPECT_EQ(files.Put("/g", ""), ENFILE);
  EXPECT_EQ(files.List("/"), "f");
}

TEST_F(MemoryFsTest, NamesAreText) {
  EXPECT_EQ(files.Put("/é", ""), 0);
  EXPECT_EQ(files.Put("/\xff", ""), EILSEQ);
  EXPECT_EQ(files.Rename("/é", "/\xff"), EILSEQ);
}

TEST_F(MemoryFsTest, KeepsTimes) {
  files.Put("/f", "");
  ASSERT_EQ(files.Touch("/f"), 0);
  EXPECT_EQ(files.Stat("/f").stat.modified, 5);
  EXPECT_GT(files.Stat("/f").stat.accessed, 5);

  // Python's importer lists a folder again only if its time has changed.
  files.Touch("/");
  files.Put("/g", "");
  EXPECT_GT(files.Stat("/").stat.modified, 5);
}

TEST_F(MemoryFsTest, ReportsTheNetChanges) {
  files.Mkdir("/old");
  for (const char* path : {"/old/moved", "/kept", "/edited", "/gone", "/replaced"})
    files.Put(path, "1");
  memory.TakeChanges();

  files.Get("/kept");
  files.Close(files.Open("/kept", FileRequest::kWrite).handle);
  files.Put("/edited", "2");
  files.Unlink("/gone");
  files.Put("/draft", "2");
  files.Rename("/draft", "/replaced");
  files.Put("/brief", "");
  files.Unlink("/brief");
  files.Rename("/old", "/new");

  const FileChanges changes = memory.TakeChanges();
  EXPECT_THAT(changes.written, ElementsAre("/edited", "/new/moved", "/replaced"));
  EXPECT_THAT(changes.folders, ElementsAre("/new"));
  EXPECT_THAT(changes.removed, ElementsAre("/gone", "/old"));
  EXPECT_FALSE(changes.truncated);
  EXPECT_THAT(memory.TakeChanges().written, IsEmpty());
}

TEST(MemoryFs, BoundsTheChangesAndSaysSo) {
  MemoryFs memory(1 << 30);
  FileClient files(memory);
  for (size_t i = 0; i <= FileChanges::kMaxPaths; ++i) files.Put(Concat("/", i), "");
  FileChanges changes = memory.TakeChanges();
  EXPECT_EQ(changes.written.size(), FileChanges::kMaxPaths);
  EXPECT_TRUE(changes.truncated);

  for (size_t i = 0; i <= FileChanges::kMaxPaths; ++i) files.Unlink(Concat("/", i));
  changes = memory.TakeChanges();
  EXPECT_EQ(changes.removed.size(), FileChanges::kMaxPaths);
  EXPECT_TRUE(changes.truncated);
  EXPECT_FALSE(memory.TakeChanges().truncated);
}

TEST(MemoryFs, SurvivesATreeThatRenamingHasMadeVeryDeep) {
  MemoryFs memory(1 << 30);
  FileClient files(memory);
  files.Mkdir("/a");
  for (int level = 0; level < 100'000; ++level) {
    files.Mkdir("/b");
    files.Rename("/a", "/b/a");
    ASSERT_EQ(files.Rename("/b", "/a"), 0);
  }
  EXPECT_TRUE(memory.TakeChanges().truncated);
}

}  // namespace
}  // namespace stockade
