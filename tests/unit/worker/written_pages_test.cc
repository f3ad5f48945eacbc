#include "worker/written_pages.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/fd.h"

namespace stockade::worker {
namespace {

constexpr size_t kSize = size_t{20} << 20U;  // More than one reading of the map covers.

// Two private views of one file, as two interpreters have of their snapshot.
class WrittenPagesTest : public testing::TestWithParam<bool> {
 protected:
  WrittenPagesTest() : file_(memfd_create("snapshot", MFD_CLOEXEC)) {
    EXPECT_TRUE(WriteAll(file_.get(), std::string(kSize, 's')).ok());
    from = Map();
    to = Map();
  }
  ~WrittenPagesTest() override {
    munmap(from.data(), kSize);
    munmap(to.data(), kSize);
  }

  std::span<uint8_t> from;
  std::span<uint8_t> to;

 private:
  std::span<uint8_t> Map() {
    void* start = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE, file_.get(), 0);
    return {static_cast<uint8_t*>(start), kSize};
  }

  Fd file_;
};

TEST_P(WrittenPagesTest, TheCopyIsExactWithOrWithoutAPageMap) {
  WrittenPages pages;
  if (GetParam()) pages.Open();
  from.front() = from[kSize / 3] = from.back() = 0;
  pages.Copy(from, to);
  EXPECT_TRUE(std::ranges::equal(from, to));
}

TEST_P(WrittenPagesTest, RestoringIsExactOrRefused) {
  WrittenPages pages;
  if (GetParam()) pages.Open();
  to.front() = to[kSize / 3] = to.back() = 0;
  EXPECT_FALSE(pages.Restore(from, to, 2));
  const bool has_map = pages.descriptor() >= 0;
  EXPECT_EQ(pages.Restore(from, to, 3), has_map);
  EXPECT_EQ(std::ranges::equal(from, to), has_map);
}

INSTANTIATE_TEST_SUITE_P(Worker, WrittenPagesTest, testing::Bool());

}  // namespace
}  // namespace stockade::worker
