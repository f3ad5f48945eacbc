#include "jail/spec.h"

#include <gtest/gtest.h>

namespace stockade::jail {
namespace {

Spec Sample() {
  return {
      .program = "/agent",
      .steps = {{Step::Kind::kMount, "/da\nta", "/caf\xe9", true}, {Step::Kind::kProc, "/proc"}},
      .cgroup = {.unified = true, .pids = "/c"},
      .memory = uint64_t{1} << 40U,
      .cpus = 0.25};
}

TEST(Spec, CrossesExactly) {
  const Result<Spec> spec = Spec::Parse(Sample().Dump());
  ASSERT_TRUE(spec.ok());
  EXPECT_EQ(spec->Dump(), Sample().Dump());
  EXPECT_EQ(spec->steps.at(0).source, "/caf\xe9");
  EXPECT_EQ(spec->cpus, 0.25);
}

// The last steps are those that protect the policy and the log.
TEST(Spec, IsRefusedUnlessWhole) {
  const std::string text = Sample().Dump();
  for (size_t size = 0; size < text.size(); ++size) {
    EXPECT_FALSE(Spec::Parse(text.substr(0, size)).ok()) << size;
  }
  EXPECT_FALSE(Spec::Parse(text + "x").ok());
}

}  // namespace
}  // namespace stockade::jail
