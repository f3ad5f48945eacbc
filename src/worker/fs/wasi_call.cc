#include "worker/fs/wasi_call.h"

#include <algorithm>
#include <array>
#include <chrono>

namespace stockade::wasi {
namespace {

// Linux's number for each of WASI's, in WASI's order.
// clang-format off
constexpr std::array kErrnos = {
    0, E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG,
    EBUSY, ECANCELED, ECHILD, ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDESTADDRREQ, EDOM,
    EDQUOT, EEXIST, EFAULT, EFBIG, EHOSTUNREACH, EIDRM, EILSEQ, EINPROGRESS, EINTR, EINVAL, EIO,
    EISCONN, EISDIR, ELOOP, EMFILE, EMLINK, EMSGSIZE, EMULTIHOP, ENAMETOOLONG, ENETDOWN, ENETRESET,
    ENETUNREACH, ENFILE, ENOBUFS, ENODEV, ENOENT, ENOEXEC, ENOLCK, ENOLINK, ENOMEM, ENOMSG,
    ENOPROTOOPT, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR, ENOTEMPTY, ENOTRECOVERABLE, ENOTSOCK, ENOTSUP,
    ENOTTY, ENXIO, EOVERFLOW, EOWNERDEAD, EPERM, EPIPE, EPROTO, EPROTONOSUPPORT, EPROTOTYPE, ERANGE,
    EROFS, ESPIPE, ESRCH, ESTALE, ETIMEDOUT, ETXTBSY, EXDEV};
// clang-format on
static_assert(kErrnos.size() == 76);

// `flags` has two bits: use the time given, or the present.
bool ChooseTime(uint64_t given, uint32_t flags, std::optional<uint64_t>& time) {
  if (flags == 1) time = given;
  if (flags == 2) time = Duration(std::chrono::system_clock::now().time_since_epoch()).count();
  return flags <= 2;
}

}  // namespace

uint16_t ToWasiErrno(int error) {
  const auto* const found = std::ranges::find(kErrnos, error);
  return found == kErrnos.end() ? ToWasiErrno(EIO) : static_cast<uint16_t>(found - kErrnos.begin());
}

uint8_t ToWasiType(FileType type) {
  switch (type) {
    case FileType::kDevice:
      return 2;
    case FileType::kDirectory:
      return 3;
    case FileType::kFile:
      return 4;
    case FileType::kLink:
      return 7;
    default:
      return 0;
  }
}

int StoreStat(const Call& call, uint32_t address, const FileStat& stat) {
  return call.memory.Store(
      address, std::array<uint64_t, 8>{stat.device, stat.inode, ToWasiType(stat.type), stat.links,
                                       stat.size, stat.accessed, stat.modified, stat.changed});
}

int SetTimes(const Call& call, FileRequest request, uint64_t accessed, uint64_t modified,
             uint32_t flags) {
  request.op = FileOp::kSetTimes;
  if (!ChooseTime(accessed, flags & 3, request.accessed) ||
      !ChooseTime(modified, flags >> 2, request.modified)) {
    return EINVAL;
  }
  return call.wasi.vfs.Handle(request).error;
}

}  // namespace stockade::wasi
