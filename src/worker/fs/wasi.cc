#include "worker/fs/wasi.h"

#include <array>
#include <cerrno>
#include <utility>

#include "worker/fs/wasi_functions.h"

namespace stockade {
namespace wasi {
namespace {

// Derives a table entry from a function's own parameters, so that the two cannot disagree.
template <auto Function>
struct Binding;

template <typename... Parameters, int (*Function)(const Call&, Parameters...)>
struct Binding<Function> {
  static_assert(sizeof...(Parameters) <= kMaxWasiParameters);
  static constexpr std::array<char, sizeof...(Parameters)> kLetters = {
      (sizeof(Parameters) == 8 ? 'I' : 'i')...};

  static int32_t Invoke(Wasi& wasi, std::span<uint8_t> memory,
                        std::span<const uint64_t> arguments) {
    const Call call{wasi, GuestMemory(memory)};
    const auto apply = [&]<size_t... Index>(std::index_sequence<Index...>) {
      return Function(call, static_cast<Parameters>(arguments[Index])...);
    };
    return ToWasiErrno(apply(std::index_sequence_for<Parameters...>()));
  }
};

template <auto Function>
constexpr WasiFunction Bind(std::string_view name) {
  const auto& letters = Binding<Function>::kLetters;
  return {name, {letters.data(), letters.size()}, Binding<Function>::Invoke};
}

// For a function that does nothing, and always gives the same answer.
template <int Error>
constexpr WasiFunction Answer(std::string_view name, std::string_view parameters) {
  return {name, parameters, [](Wasi&, std::span<uint8_t>, std::span<const uint64_t>) -> int32_t {
            return ToWasiErrno(Error);
          }};
}

constexpr std::array kFunctions = {
    Answer<0>("args_get", "ii"),
    Bind<EmptyListSizesGet>("args_sizes_get"),
    Bind<ClockResGet>("clock_res_get"),
    Bind<ClockTimeGet>("clock_time_get"),
    Answer<0>("environ_get", "ii"),
    Bind<EmptyListSizesGet>("environ_sizes_get"),
    Bind<FdAdvise>("fd_advise"),
    Bind<FdAllocate>("fd_allocate"),
    Bind<FdClose>("fd_close"),
    Bind<FdSync>("fd_datasync"),
    Bind<FdFdstatGet>("fd_fdstat_get"),
    Bind<FdFdstatSetFlags>("fd_fdstat_set_flags"),
    Answer<ENOTSUP>("fd_fdstat_set_rights", "iII"),
    Bind<FdFilestatGet>("fd_filestat_get"),
    Bind<FdFilestatSetSize>("fd_filestat_set_size"),
    Bind<FdFilestatSetTimes>("fd_filestat_set_times"),
    Bind<FdPread>("fd_pread"),
    Bind<FdPrestatDirName>("fd_prestat_dir_name"),
    Bind<FdPrestatGet>("fd_prestat_get"),
    Bind<FdPwrite>("fd_pwrite"),
    Bind<FdRead>("fd_read"),
    Bind<FdReaddir>("fd_readdir"),
    Bind<FdRenumber>("fd_renumber"),
    Bind<FdSeek>("fd_seek"),
    Bind<FdSync>("fd_sync"),
    Bind<FdTell>("fd_tell"),
    Bind<FdWrite>("fd_write"),
    Bind<PathCreateDirectory>("path_create_directory"),
    Bind<PathFilestatGet>("path_filestat_get"),
    Bind<PathFilestatSetTimes>("path_filestat_set_times"),
    Answer<ENOTSUP>("path_link", "iiiiiii"),
    Bind<PathOpen>("path_open"),
    Bind<PathReadlink>("path_readlink"),
    Bind<PathRemoveDirectory>("path_remove_directory"),
    Bind<PathRename>("path_rename"),
    Answer<ENOTSUP>("path_symlink", "iiiii"),
    Bind<PathUnlinkFile>("path_unlink_file"),
    Bind<PollOneoff>("poll_oneoff"),
    Answer<ENOTSUP>("proc_raise", "i"),
    Bind<RandomGet>("random_get"),
    Answer<0>("sched_yield", ""),
    Answer<ENOTSUP>("sock_accept", "iii"),
    Answer<ENOTSUP>("sock_recv", "iiiiii"),
    Answer<ENOTSUP>("sock_send", "iiiii"),
    Answer<ENOTSUP>("sock_shutdown", "ii"),
};

}  // namespace
}  // namespace wasi

std::span<const WasiFunction> WasiFunctions() { return wasi::kFunctions; }

}  // namespace stockade
