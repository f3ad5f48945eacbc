// Calls go through the table, as a runtime's do. The numbers are those of preview 1.
#include "worker/fs/wasi.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "fs/vfs_testing.h"

namespace stockade {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

constexpr int kBadf = 8;
constexpr int kFault = 21;
constexpr int kIntr = 27;
constexpr int kInval = 28;
constexpr int kIsdir = 31;
constexpr int kMfile = 33;
constexpr int kNametoolong = 37;
constexpr int kNoent = 44;
constexpr int kNospc = 51;
constexpr int kNotdir = 54;
constexpr int kNotsup = 58;
constexpr int kSpipe = 70;

constexpr uint64_t kCreate = 1;
constexpr uint64_t kReadWrite = 2 | 64;
constexpr uint64_t kMiB = 1 << 20;

// Places in the guest's memory.
constexpr uint64_t kResult = 1;  // Unaligned on purpose.
constexpr uint64_t kVector = 128;
constexpr uint64_t kPath = 256;
constexpr uint64_t kBuffer = 8192;

class Host final : public WasiHost {
 public:
  void WriteOutput(int descriptor, std::string_view bytes) override { output[descriptor] += bytes; }
  size_t ReadInput(std::span<char> buffer) override {
    const size_t count = input.copy(buffer.data(), buffer.size());
    input.erase(0, count);
    return count;
  }
  bool Sleep(Duration duration) override {
    if (duration > 0s) sleeps.push_back(duration);
    return !interrupted;
  }

  std::map<int, std::string> output;
  std::string input;
  std::vector<Duration> sleeps;
  bool interrupted = false;
};

class WasiTest : public ::testing::Test {
 protected:
  int Call(std::string_view name, const std::vector<uint64_t>& arguments) {
    const auto function = std::ranges::find(WasiFunctions(), name, &WasiFunction::name);
    EXPECT_EQ(function->parameters.size(), arguments.size()) << name;
    return function->call(*wasi, memory, arguments);
  }

  template <typename T = uint32_t>
  T Load(uint64_t address = kResult) {
    T value{};
    std::memcpy(&value, &memory[address], sizeof value);
    return value;
  }
  void Store(uint64_t address, std::initializer_list<uint64_t> words) {
    std::memcpy(&memory[address], words.begin(), 8 * words.size());
  }
  uint64_t StoreText(uint64_t address, std::string_view text) {
    std::memcpy(&memory[address], text.data(), text.size());
    return text.size();
  }
  std::string LoadText(uint64_t address, size_t size) {
    return {reinterpret_cast<const char*>(&memory[address]), size};
  }

  int TryOpen(std::string_view path, uint64_t flags = kCreate, uint64_t rights = kReadWrite,
              uint64_t folder = 3) {
    return Call("path_open",
                {folder, 1, kPath, StoreText(kPath, path), flags, rights, 0, 0, kResult});
  }
  uint32_t Open(std::string_view path, uint64_t flags = kCreate, uint64_t rights = kReadWrite,
                uint64_t folder = 3) {
    EXPECT_EQ(TryOpen(path, flags, rights, folder), 0) << path;
    return Load();
  }
  int Write(uint64_t fd, std::string_view data) {
    Store(kVector, {kBuffer | StoreText(kBuffer, data) << 32});
    return Call("fd_write", {fd, kVector, 1, kResult});
  }
  std::string Read(uint64_t fd, uint64_t size) {
    Store(kVector, {kBuffer | size << 32});
    EXPECT_EQ(Call("fd_read", {fd, kVector, 1, kResult}), 0);
    return LoadText(kBuffer, Load());
  }

  // The whole entries in one buffer. Advances the cookie as libc does.
  std::vector<std::string> ReadFolder(uint64_t fd, uint64_t size, uint64_t& cookie) {
    EXPECT_EQ(Call("fd_readdir", {fd, kBuffer, size, cookie, kResult}), 0);
    std::vector<std::string> names;
    const uint64_t end = kBuffer + Load();
    for (uint64_t at = kBuffer; at + 24 <= end && at + 24 + Load(at + 16) <= end;
         at += 24 + Load(at + 16)) {
      cookie = Load<uint64_t>(at);
      names.push_back(LoadText(at + 24, Load(at + 16)));
    }
    return names;
  }

  Remote remote;
  Host host;
  Vfs vfs{64 * kMiB, Library(), {{PathOf("/data")}}, remote};
  FileClient files{vfs};
  std::optional<Wasi> wasi{std::in_place, vfs, host};
  std::vector<uint8_t> memory = std::vector<uint8_t>(4 * kMiB);
};

TEST(Wasi, HasEveryFunctionButExit) {
  std::map<std::string_view, std::string_view> signatures;
  for (const WasiFunction& function : WasiFunctions())
    signatures[function.name] = function.parameters;
  EXPECT_EQ(signatures.size(), 45);
  EXPECT_FALSE(signatures.contains("proc_exit"));
  EXPECT_EQ(signatures["path_open"], "iiiiiIIii");
  EXPECT_EQ(signatures["fd_seek"], "iIii");
}

TEST_F(WasiTest, ReadsWritesAndSeeks) {
  const uint32_t fd = Open("workspace/f");
  EXPECT_EQ(Write(fd, "hello"), 0);
  EXPECT_EQ(Call("fd_seek", {fd, static_cast<uint64_t>(-4), 2, kResult}), 0);
  EXPECT_EQ(Read(fd, 2), "el");
  Store(kVector, {kBuffer | StoreText(kBuffer, "!") << 32});
  EXPECT_EQ(Call("fd_pwrite", {fd, kVector, 1, 6, kResult}), 0);
  EXPECT_EQ(Read(fd, 99), std::string("lo\0!", 4));
  EXPECT_EQ(Call("fd_seek", {fd, static_cast<uint64_t>(-8), 1, kResult}), kInval);

  EXPECT_EQ(Call("fd_seek", {fd, 0, 0, kResult}), 0);
  EXPECT_EQ(Call("fd_fdstat_set_flags", {fd, 1}), 0);
  EXPECT_EQ(Write(fd, "end"), 0);
  EXPECT_EQ(Call("fd_tell", {fd, kResult}), 0);
  EXPECT_EQ(Load<uint64_t>(), 10);
  EXPECT_EQ(Write(Open("workspace/f", 0, 2), "x"), kBadf);
}

TEST_F(WasiTest, SetsAndReportsSizesAndTimes) {
  const uint32_t fd = Open("tmp/f");
  EXPECT_EQ(Call("fd_allocate", {fd, 5, 5}), 0);
  EXPECT_EQ(Call("fd_allocate", {fd, 0, 1}), 0);
  EXPECT_EQ(Call("fd_filestat_set_size", {fd, 64 * kMiB}), kNospc);
  EXPECT_EQ(Call("fd_filestat_set_times", {fd, 11, 12, 1 | 4}), 0);
  EXPECT_EQ(Call("fd_filestat_set_times", {fd, 0, 0, 4 | 8}), kInval);
  EXPECT_EQ(Call("path_filestat_get", {3, 0, kPath, StoreText(kPath, "tmp/f"), kResult}), 0);
  const auto stat = Load<std::array<uint64_t, 8>>();
  EXPECT_THAT(std::vector(&stat[2], &stat[7]), ElementsAre(4, 1, 10, 11, 12));
}

TEST_F(WasiTest, LongCallsFinishUnlessTheRunIsInterrupted) {
  const std::string data(3 * kMiB + 1, 'x');
  const uint32_t fd = Open("tmp/f");
  EXPECT_EQ(Write(fd, data), 0);
  EXPECT_EQ(Load(), data.size());
  EXPECT_TRUE(Read(Open("tmp/f"), data.size() + 1) == data);
  EXPECT_EQ(Call("random_get", {kBuffer, 3 * kMiB}), 0);
  EXPECT_NE(LoadText(kBuffer + 3 * kMiB - 16, 16), std::string(16, 'x'));

  host.interrupted = true;
  EXPECT_EQ(Write(fd, data), 0);
  EXPECT_EQ(Load(), kMiB);
  EXPECT_EQ(Call("random_get", {kBuffer, 3 * kMiB}), kIntr);
  EXPECT_EQ(Write(1, "last words"), 0);
  EXPECT_EQ(host.output[1], "last words");
}

TEST_F(WasiTest, TheFirstFourDescriptorsCannotBeLost) {
  const uint32_t fd = Open("tmp/f");
  for (uint64_t fixed = 0; fixed < 4; ++fixed) {
    EXPECT_EQ(Call("fd_close", {fixed}), 0);
    EXPECT_EQ(Call("fd_renumber", {fd, fixed}), kNotsup);
  }
  host.input = "typed";
  EXPECT_EQ(Read(0, 99), "typed");
  EXPECT_EQ(Read(0, 99), "");
  EXPECT_EQ(Write(2, "oops"), 0);
  EXPECT_EQ(host.output[2], "oops");
  EXPECT_EQ(Call("fd_seek", {1, 0, 0, kResult}), kSpipe);
  EXPECT_EQ(Call("fd_fdstat_get", {1, kResult}), 0);
  EXPECT_EQ(Load<uint8_t>(), 0);  // A terminal is a character device, 2.
  EXPECT_EQ(Call("fd_prestat_dir_name", {3, kResult, 1}), 0);
  EXPECT_EQ(Load<char>(), '/');
  EXPECT_EQ(Call("fd_prestat_get", {fd, kResult}), kBadf);
}

TEST_F(WasiTest, BoundsDescriptorsAndClosesThemAtTheEnd) {
  files.Put("/tmp/big", "");
  for (int round = 0; round < 5; ++round) {
    for (size_t fd = 4; fd < DescriptorTable::kMaxDescriptors; ++fd) ASSERT_EQ(Open("tmp/big"), fd);
    EXPECT_EQ(TryOpen("tmp/more"), kMfile);
    EXPECT_EQ(Call("fd_renumber", {9, 8}), 0);
    EXPECT_EQ(Open("tmp/big"), 9);
    wasi.emplace(vfs, host);
  }
  EXPECT_EQ(files.List("/tmp"), "big");
}

TEST_F(WasiTest, ResolvesPaths) {
  const uint32_t folder = Open("workspace", 2, 2);
  Open("../tmp/./f", kCreate, kReadWrite, folder);
  EXPECT_EQ(files.List("/tmp"), "f");
  EXPECT_EQ(TryOpen("", 0), kNoent);
  EXPECT_EQ(TryOpen("tmp/f/", 0), kNotdir);
  EXPECT_EQ(TryOpen("tmp/new/"), kIsdir);
  EXPECT_EQ(TryOpen(std::string("tmp/f\0g", 7)), kInval);
  EXPECT_EQ(TryOpen("tmp/" + std::string(256, 'n')), kNametoolong);
  EXPECT_EQ(TryOpen("f", 0, 2, 1), kNotdir);
  EXPECT_EQ(Call("path_symlink", {kPath, 1, 3, kPath, 1}), kNotsup);
}

TEST_F(WasiTest, ListingSkipsNothingWhileEntriesAreRemoved) {
  for (int i = 0; i < 100; ++i) files.Put(Concat("/tmp/", i), "");
  const uint32_t fd = Open("tmp", 2, 2);
  const uint32_t other = Open(".", 2, 2);
  uint64_t cookie = 0;
  for (auto names = ReadFolder(fd, 90, cookie); !names.empty();
       names = ReadFolder(fd, 90, cookie)) {
    for (const std::string& name : names) ASSERT_EQ(files.Unlink("/tmp/" + name), 0);
    uint64_t start = 0;
    ASSERT_THAT(ReadFolder(other, 999, start), ElementsAre("data", "dev", "tmp", "workspace"));
  }
  EXPECT_EQ(files.List("/tmp"), "");
}

TEST_F(WasiTest, ListsMoreThanAPageAndReturnsToAnyCookie) {
  for (size_t i = 0; i < kMaxListEntries + 2; ++i) files.Mkdir(Concat("/tmp/", 100'000 + i));
  const uint32_t fd = Open("tmp", 2, 2);
  uint64_t cookie = 0;
  EXPECT_EQ(ReadFolder(fd, 3 * kMiB, cookie).size(), kMaxListEntries + 2);
  cookie = kMaxListEntries - 1;
  EXPECT_THAT(ReadFolder(fd, 999, cookie), ElementsAre("149999", "150000", "150001"));
}

TEST_F(WasiTest, SleepsUntilTheEarliestClock) {
  Store(kBuffer, {7, 0, 1, 2'000'000'000, 0, 0});
  Store(kBuffer + 48, {8, 0, 1, 1'000'000'000, 0, 0});
  EXPECT_EQ(Call("poll_oneoff", {kBuffer, kPath, 2, kResult}), 0);
  EXPECT_THAT(host.sleeps, ElementsAre(1s));
  EXPECT_EQ(Load(), 1);
  EXPECT_EQ(Load<uint64_t>(kPath), 8);

  Store(kBuffer, {7, 0, 1, 5, 0, 1});  // An absolute time, long past.
  EXPECT_EQ(Call("poll_oneoff", {kBuffer, kPath, 1, kResult}), 0);
  Store(kBuffer, {7, 1, 0, 0, 0, 0});  // Standard input.
  EXPECT_EQ(Call("poll_oneoff", {kBuffer, kPath, 2, kResult}), 0);
  EXPECT_THAT(host.sleeps, ElementsAre(1s));

  host.interrupted = true;
  Store(kBuffer, {7, 0, 1, UINT64_MAX, 0, 0});
  EXPECT_EQ(Call("poll_oneoff", {kBuffer, kPath, 1, kResult}), kIntr);
  EXPECT_EQ(host.sleeps.back(), 365 * 24h);
}

TEST_F(WasiTest, TellsTheTime) {
  const auto before = Clock().WallNow();
  EXPECT_EQ(Call("clock_time_get", {0, 0, kResult}), 0);
  const WallTime told{Duration(Load<uint64_t>())};
  EXPECT_TRUE(before <= told && told <= Clock().WallNow());
  EXPECT_EQ(Call("clock_time_get", {2, 0, kResult}), 0);
  EXPECT_EQ(Load<uint64_t>(), 0);
  EXPECT_EQ(Call("clock_time_get", {4, 0, kResult}), kInval);
}

TEST_F(WasiTest, RefusesAddressesOutsideTheMemory) {
  EXPECT_EQ(Call("random_get", {memory.size() - 1, 1}), 0);
  EXPECT_EQ(Call("random_get", {memory.size() - 1, 2}), kFault);
  EXPECT_EQ(Call("random_get", {UINT32_MAX, 2}), kFault);
  Store(kVector, {UINT32_MAX | uint64_t{2} << 32});
  EXPECT_EQ(Call("fd_write", {1, kVector, 1, kResult}), kFault);
  EXPECT_EQ(Call("path_open", {3, 0, kPath, StoreText(kPath, "tmp/f"), 1, 64, 0, 0, memory.size()}),
            kFault);
  EXPECT_EQ(files.List("/tmp"), "");
}

TEST_F(WasiTest, AnyArgumentsGiveAnErrno) {
  remote.files.Provide(PathOf("/data"));
  memory = std::vector<uint8_t>(1 << 14);
  const std::vector<uint64_t> values = {0,
                                        1,
                                        2,
                                        3,
                                        4,
                                        5,
                                        6,
                                        66,
                                        kVector,
                                        kPath,
                                        memory.size() - 1,
                                        UINT32_MAX,
                                        kMaxFileSize,
                                        INT64_MAX,
                                        UINT64_MAX};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  for (int round = 0; round < 2000; ++round) {
    wasi.emplace(vfs, host);
    Open("tmp/f");
    Open("data/f");
    Open("data", 2, 2);
    Store(kVector, {kBuffer | uint64_t{9} << 32});
    for (const WasiFunction& function : WasiFunctions()) {
      std::vector<uint64_t> arguments(function.parameters.size());
      for (uint64_t& argument : arguments) argument = values[random() % values.size()];
      ASSERT_LT(function.call(*wasi, memory, arguments), 76) << function.name;
    }
  }
}

}  // namespace
}  // namespace stockade
