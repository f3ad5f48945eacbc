#include "guests/javascript/channel.h"

#include "guests/javascript/native.h"
#include "guests/javascript/run.h"

struct Message ChannelReceive(JSContext* ctx, int64_t timeout_ns) {
  struct Message message = {0};
  message.kind = StockadeReceive(timeout_ns, &message.envelope);
  if (message.kind <= 0) return message;
  const size_t head_size = message.envelope.head_size;
  const size_t body_size = message.envelope.body_size;
  message.head = js_malloc_rt(JS_GetRuntime(ctx), head_size + body_size + 2);
  if (message.head == NULL) return message;
  message.body = message.head + head_size + 1;
  StockadeTake(message.head, message.body);
  message.head[head_size] = message.body[body_size] = '\0';
  return message;
}

static JSValue Send(JSContext* ctx, int32_t kind, uint32_t id, JSValueConst* head_and_body) {
  size_t head_size = 0, body_size = 0;
  const char* head = JS_ToCStringLen(ctx, &head_size, head_and_body[0]);
  const char* body = head ? JS_ToCStringLen(ctx, &body_size, head_and_body[1]) : NULL;
  const bool sent = body && StockadeSend(kind, id, head, head_size, body, body_size) == 0;
  JS_FreeCString(ctx, head);
  JS_FreeCString(ctx, body);
  return body ? JS_NewBool(ctx, sent) : JS_EXCEPTION;
}

// sendCall(id, tool, argumentsJson): false if the message is too large.
NATIVE(SendCall) {
  uint32_t id = 0;
  return JS_ToUint32(ctx, &id, argv[0]) ? JS_EXCEPTION : Send(ctx, kStockadeCall, id, argv + 1);
}

// sendFetch(id, headJson, bytes): false if the message is too large.
NATIVE(SendFetch) {
  uint32_t id = 0;
  size_t head_size = 0, body_size = 0;
  if (JS_ToUint32(ctx, &id, argv[0])) return JS_EXCEPTION;
  const char* head = JS_ToCStringLen(ctx, &head_size, argv[1]);
  const uint8_t* body = head ? JS_GetUint8Array(ctx, &body_size, argv[2]) : NULL;
  const bool sent = body && StockadeSend(kStockadeFetch, id, head, head_size, body, body_size) == 0;
  JS_FreeCString(ctx, head);
  return body ? JS_NewBool(ctx, sent) : JS_EXCEPTION;
}

// sendDone(headJson, valueJson): false if the message is too large.
NATIVE(SendDone) {
  JSValue sent = Send(ctx, kStockadeDone, 0, argv);
  if (JS_IsBool(sent) && JS_ToBool(ctx, sent)) RunNoteDone();
  return sent;
}

// receiveReply(milliseconds): [id, head, body], or undefined when the time is up. The body of a
// Reply is text, and that of a Fetched is bytes.
NATIVE(ReceiveReply) {
  double milliseconds = 0;
  if (JS_ToFloat64(ctx, &milliseconds, argv[0])) return JS_EXCEPTION;
  const struct Message reply =
      ChannelReceive(ctx, milliseconds < 1e12 ? (int64_t)(milliseconds * 1e6) : -1);
  if (reply.kind == kStockadeInterrupted) return RunThrowInterrupt(ctx);
  if (reply.kind == kStockadeTimedOut) return JS_UNDEFINED;
  if (reply.head == NULL) return JS_ThrowOutOfMemory(ctx);
  const size_t size = reply.envelope.body_size;
  const JSValue parts[] = {JS_NewUint32(ctx, reply.envelope.id), JS_NewString(ctx, reply.head),
                           reply.kind == kStockadeFetched
                               ? JS_NewUint8ArrayCopy(ctx, (const uint8_t*)reply.body, size)
                               : JS_NewStringLen(ctx, reply.body, size)};
  js_free(ctx, reply.head);
  if (!JS_IsException(parts[1]) && !JS_IsException(parts[2])) return JS_NewArrayFrom(ctx, 3, parts);
  JS_FreeValues(ctx, parts[1], parts[2]);
  return JS_EXCEPTION;
}

void AddChannelNatives(JSContext* ctx, JSValueConst native) {
  static const JSCFunctionListEntry kFunctions[] = {
      JS_CFUNC_DEF("sendCall", 3, SendCall),
      JS_CFUNC_DEF("sendFetch", 3, SendFetch),
      JS_CFUNC_DEF("sendDone", 2, SendDone),
      JS_CFUNC_DEF("receiveReply", 1, ReceiveReply),
  };
  ADD_NATIVES(ctx, native, kFunctions);
}
