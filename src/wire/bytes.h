// Little-endian integers and sized strings.
#ifndef STOCKADE_WIRE_BYTES_H_
#define STOCKADE_WIRE_BYTES_H_

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace stockade {

static_assert(std::endian::native == std::endian::little);

// Appends to a string that the caller owns.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(&out) {}

  template <std::integral Integer>
  void Put(Integer number) {
    out_->append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  void PutSized(std::string_view bytes) {
    Put(static_cast<uint32_t>(bytes.size()));
    out_->append(bytes);
  }

 private:
  std::string* out_;
};

// Reading past the end gives zeros and empty strings, and makes ok() false for good.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <std::integral Integer>
  Integer Get() {
    Integer number = 0;
    const std::string_view bytes = GetBytes(sizeof number);
    if (ok_) std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }

  std::string_view GetBytes(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view GetSized() { return GetBytes(Get<uint32_t>()); }

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace stockade

#endif  // STOCKADE_WIRE_BYTES_H_
