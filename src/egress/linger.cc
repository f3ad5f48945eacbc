#include "egress/linger.h"

namespace stockade {

Task<Status> Linger(Stream& stream, std::string last_words) {
  if (!last_words.empty()) STOCKADE_CO_CHECK(co_await stream.Write(last_words));
  STOCKADE_CO_CHECK(co_await stream.Finish());
  while (true) {
    STOCKADE_CO_TRY(const std::string bytes, co_await stream.Read());
    if (bytes.empty()) co_return Status();
  }
}

}  // namespace stockade
