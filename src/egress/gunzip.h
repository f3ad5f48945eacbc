#ifndef STOCKADE_EGRESS_GUNZIP_H_
#define STOCKADE_EGRESS_GUNZIP_H_

#include <memory>
#include <string>

#include "base/result.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace stockade {

// Undoes the gzip and deflate content codings, a bounded piece at a time. Failures are kNetwork.
class Gunzip {
 public:
  Gunzip();
  ~Gunzip();

  // Only after Next has given nothing.
  void Feed(std::string bytes);
  // Empty if it must be fed.
  Result<std::string> Next();
  // Whether the input may end here.
  Status CheckEnd() const;

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string input_;
  bool unfinished_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_GUNZIP_H_
