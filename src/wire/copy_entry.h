// One change to a guest's copy of a mount. The body of a Copy message is a row of them.
#ifndef STOCKADE_WIRE_COPY_ENTRY_H_
#define STOCKADE_WIRE_COPY_ENTRY_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "wire/bytes.h"

namespace stockade {

// The ids of Copy and Copied.
struct CopyStep {
  static constexpr uint32_t kMore = 0;
  static constexpr uint32_t kBegin = 1;  // It is answered once nothing is being written back.
  static constexpr uint32_t kEnd = 2;    // The answer's head is empty, or an error.
  static constexpr uint32_t kStale = 3;  // From the agent: paths to send again, each with a NUL.
};

struct CopyEntry {
  // Each but kMore replaces what is at the path, unless both are folders.
  enum class Kind : uint8_t { kNothing, kFolder, kLink, kFile, kMore };

  Kind kind{};
  std::string_view path;  // The guest's.
  uint64_t modified = 0;  // In nanoseconds since 1970.
  uint16_t rights = 0;
  std::string_view data;  // A link's target, or a file's next bytes.

  void AppendTo(std::string& body) const {
    ByteWriter writer(body);
    writer.Put(static_cast<uint8_t>(kind));
    writer.PutSized(path);
    writer.Put(modified);
    writer.Put(rights);
    writer.PutSized(data);
  }

  static CopyEntry Read(ByteReader& reader) {
    return {static_cast<Kind>(reader.Get<uint8_t>()), reader.GetSized(), reader.Get<uint64_t>(),
            reader.Get<uint16_t>(), reader.GetSized()};
  }
};

}  // namespace stockade

#endif  // STOCKADE_WIRE_COPY_ENTRY_H_
