#ifndef STOCKADE_TESTS_UNIT_SANDBOX_HOST_MOUNTS_TESTING_H_
#define STOCKADE_TESTS_UNIT_SANDBOX_HOST_MOUNTS_TESTING_H_

#include <fcntl.h>

#include <cerrno>
#include <functional>
#include <optional>
#include <utility>

#include "file_testing.h"
#include "sandbox/host_mounts.h"

namespace stockade {

// The host has project/a.txt, project/sub/b.txt and, beside them, outside/canary.
class HostMountsTest : public ::testing::Test, public FileSystem {
 public:
  FileReply Handle(const FileRequest& request) override { return mounts->Handle(request); }

 protected:
  static constexpr uint64_t kQuota = 100'000;

  HostMountsTest() {
    Make("project/a.txt", "a");
    Make("project/sub/b.txt", "b");
    Make("outside/canary", "canary");
  }

  void Make(std::string_view name, std::string_view data) {
    std::filesystem::create_directories(std::filesystem::path(host / name).parent_path());
    const Fd fd(open((host / name).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    ASSERT_TRUE(WriteAll(fd.get(), data).ok());
  }
  void Link(std::string_view name, std::string_view target) {
    std::filesystem::create_symlink(target, host / name);
  }
  bool Exists(std::string_view name) {
    return std::filesystem::exists(std::filesystem::symlink_status(host / name));
  }
  std::string OnHost(std::string_view name) { return *ReadFile(host / name, kMaxFileData); }

  MountSpec ReadOnly(std::string_view name, std::string_view guest) {
    return {host / name, PathOf(guest), false};
  }
  MountSpec Writable(std::string_view name, std::string_view guest) {
    return {host / name, PathOf(guest), true};
  }

  void Mount(std::vector<MountSpec> specs, ProtectedFiles protected_files = {}) {
    MountCallbacks callbacks{
        .denied = [this](const FileDenial& denial) { denials.push_back(denial); },
        .admit =
            [this](const HostChange& change) {
              changes.emplace_back(
                  Trim(Concat(change.action, " ", change.path, " ", change.new_path)));
              return admit();
            }};
    mounts.emplace(*MountTable::Open(std::move(specs), std::move(protected_files)), kQuota,
                   std::move(callbacks));
  }

  // Checks that the request just made failed as `expected`, with one denial under `rule`.
  ::testing::AssertionResult Denied(int error, std::string_view rule, int expected = EACCES) {
    const std::vector<FileDenial> reported = std::exchange(denials, {});
    if (error == expected && reported.size() == 1 && reported[0].rule == rule) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "errno " << error << ", " << reported.size() << " denials "
           << (reported.empty() ? "" : reported[0].rule);
  }

  HostFolder host;
  std::optional<HostMounts> mounts;
  FileClient files{*this};
  std::vector<FileDenial> denials;
  std::vector<std::string> changes;
  std::function<bool()> admit = [] { return true; };
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_SANDBOX_HOST_MOUNTS_TESTING_H_
