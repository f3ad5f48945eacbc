// From the guest to the server. No statement passes before it is checked and logged.
#ifndef STOCKADE_EGRESS_POSTGRES_REQUESTS_H_
#define STOCKADE_EGRESS_POSTGRES_REQUESTS_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "egress/buffered_stream.h"
#include "egress/postgres/context.h"
#include "egress/postgres/message.h"
#include "egress/postgres/vocabulary.h"
#include "gate/network_gate.h"

namespace stockade::postgres {

class Requests {
 public:
  Requests(Context& context, BufferedStream& guest, Stream& server, SessionGrant& grant,
           std::shared_ptr<const Vocabulary> vocabulary)
      : context_(context),
        guest_(guest),
        server_(server),
        grant_(grant),
        vocabulary_(std::move(vocabulary)) {}

  // Ends when the guest has finished. Its malformed bytes are kProtocol.
  Task<Status> Relay();

 private:
  // Nothing, if the message may pass.
  using Ruling = Result<std::optional<Complaint>>;

  Task<Status> Serve(Head head);
  // `start` is the body, or as much of it as is worth reading.
  Task<Ruling> Judge(Head head, std::string_view start);
  Task<Ruling> JudgeSql(std::string sql, std::string logged, size_t upload);
  Ruling JudgeBind(Head head, std::string_view start);
  // Moves bytes from the guest to the server, or drops them.
  Task<Status> Move(size_t size, bool send);
  Task<Status> Need(size_t size);
  Task<Status> Flush();

  Context& context_;
  BufferedStream& guest_;
  Stream& server_;
  SessionGrant& grant_;
  std::shared_ptr<const Vocabulary> vocabulary_;
  std::string unsent_;
  // The statement that was just parsed and logged. Its first run needs no record of its own.
  std::optional<std::string> just_parsed_;
  // After an error in the extended protocol, the server ignores all up to the next Sync.
  bool skipping_ = false;
};

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_REQUESTS_H_
