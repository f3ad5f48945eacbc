#ifndef STOCKADE_TESTS_UNIT_FS_VFS_TESTING_H_
#define STOCKADE_TESTS_UNIT_FS_VFS_TESTING_H_

#include <cerrno>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "file_testing.h"
#include "wire/bytes.h"
#include "worker/fs/memory_fs.h"

namespace stockade {

inline std::string MakePack(const std::map<std::string, std::string>& files) {
  std::string pack = "STKLIB1\n";
  std::string rest;
  ByteWriter writer(pack);
  writer.Put(static_cast<uint32_t>(files.size()));
  for (const auto& [path, data] : files) {
    for (const std::string& field : {path, data}) {
      writer.Put(static_cast<uint32_t>(12 + 16 * files.size() + rest.size()));
      writer.Put(static_cast<uint32_t>(field.size()));
      rest += field;
    }
  }
  return pack + rest;
}

// The far end of the channel. It keeps files in memory, unless it is told to fail.
class Remote final : public FileSystem {
 public:
  FileReply Handle(const FileRequest& request) override {
    // What the supervisor could not decode would cost the worker its life.
    EXPECT_TRUE(DecodeFileRequest(Encode(request)).ok());
    requests.push_back(request);
    if (meanwhile) meanwhile();
    return error != 0 ? FileError(error) : files.Handle(request);
  }

  MemoryFs files{1 << 30};
  std::vector<FileRequest> requests;
  std::function<void()> meanwhile;
  int error = 0;
};

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_FS_VFS_TESTING_H_
