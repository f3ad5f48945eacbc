// The one stream between stockade-vm and the VM's init. They exchange a few frames, all before any
// guest code runs, and from then on it is the agent's channel.
#ifndef STOCKADE_VM_LINK_H_
#define STOCKADE_VM_LINK_H_

#include <array>
#include <cstdint>
#include <ctime>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade::vm {

inline constexpr uint32_t kVsockPort = 1024;

// A disk has its name in its first bytes, since hypervisors differ in the order of devices. Init
// mounts it under that name in kDiskFolder.
inline constexpr std::string_view kSystemDisk = "system";
inline constexpr std::string_view kProgramsDisk = "programs";
inline constexpr std::string_view kPackagesDisk = "packages";
inline constexpr std::string_view kRuntimeDisk = "runtime";
inline constexpr std::array kRootDisks = {kSystemDisk, kProgramsDisk, kPackagesDisk, kRuntimeDisk};
inline constexpr std::string_view kScratchDisk = "scratch";
inline constexpr std::string_view kCopiesDisk = "copies";
inline constexpr std::string_view kDiskFolder = "/disks/";

struct Frame {
  enum class Kind : uint32_t {
    kHello,  // Init answers with the same.
    kSetUp,  // A Freshness, and then the jail's spec. Init answers with one of the next two.
    kStarted,
    kFailed,
    kUnfit,  // It failed, and the policy is at fault.
  };

  Kind kind{};
  std::string text;
};

// What clones of one snapshot would otherwise share.
struct Freshness {
  std::array<char, 64> entropy{};
  timespec now{};
};

// Each waits until the stream is ready for that.
using Await = std::function<Status(int stream, short events)>;

Status WriteFully(int stream, std::string_view bytes, const Await& await);
// Reads nothing beyond. At the end of the stream it fails with kNetwork.
Result<std::string> ReadExactly(int stream, size_t size, const Await& await);
// Without its end.
Result<std::string> ReadLine(int stream, const Await& await);

Status WriteFrame(int stream, const Frame& frame, const Await& await);
Result<Frame> ReadFrame(int stream, const Await& await);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_LINK_H_
