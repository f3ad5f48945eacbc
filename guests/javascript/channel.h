// Messages to and from the supervisor.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_CHANNEL_H_
#define STOCKADE_GUESTS_JAVASCRIPT_CHANNEL_H_

#include <quickjs.h>

#include "guests/common/abi.h"

struct Message {
  int32_t kind;
  struct StockadeEnvelope envelope;
  // One allocation, at `head`; each part ends in a NUL. Null if there was no room for the message.
  char* head;
  char* body;
};

// Waits as StockadeReceive does. Pass `head` to js_free afterwards.
struct Message ChannelReceive(JSContext* ctx, int64_t timeout_ns);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_CHANNEL_H_
