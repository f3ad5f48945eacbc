#include "tiers/linux/own_cgroups.h"

#include <gtest/gtest.h>

namespace stockade {
namespace {

constexpr std::string_view kUnified =
    "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(LocateCgroups, FindsVersion2) {
  const jail::CgroupPaths paths = LocateCgroups("0::/user.slice/a:b.scope\n", kUnified);
  EXPECT_TRUE(paths.unified);
  EXPECT_EQ(paths.memory, "/sys/fs/cgroup/user.slice/a:b.scope");
  EXPECT_EQ(LocateCgroups("0::/\n", kUnified).pids, "/sys/fs/cgroup");
}

TEST(LocateCgroups, FindsNoneOutsideWhatIsMounted) {
  EXPECT_EQ(LocateCgroups("0::/../other\n", kUnified).memory, "");
  EXPECT_EQ(LocateCgroups("0::/ab\n", "1 2 0:3 /a /c rw - cgroup2 none rw\n").memory, "");
  EXPECT_EQ(LocateCgroups("", "").memory, "");
}

TEST(LocateCgroups, PrefersVersion1WhereItHasTheControllers) {
  const jail::CgroupPaths paths =
      LocateCgroups("4:cpuset:/x\n3:cpu,cpuacct:/box/in\n2:memory:/box\n0::/box\n",
                    "1 0 0:1 / /c/unified rw - cgroup2 cgroup2 rw\n"
                    "2 0 0:2 /box /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                    "3 0 0:3 / /c/cpuset rw - cgroup cgroup rw,cpuset\n"
                    "4 0 0:4 /box /c/my\\040memory rw - cgroup cgroup rw,memory\n");
  EXPECT_FALSE(paths.unified);
  EXPECT_EQ(paths.memory, "/c/my memory");
  EXPECT_EQ(paths.cpu, "/c/cpu,cpuacct/in");
  EXPECT_EQ(paths.cpu_usage, paths.cpu);
  EXPECT_EQ(paths.pids, "");
}

}  // namespace
}  // namespace stockade
