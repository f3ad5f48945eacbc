// The framed, multiplexed channel between the supervisor and the far end, which is hostile.
//
// It does no I/O: give it the bytes that arrived, and write the bytes that it gives. Messages are
// cut into frames, and each stream may have only a window of bytes in flight, so a large or unread
// message on one stream never holds up another. Only the supervisor opens streams.
#ifndef STOCKADE_WIRE_CHANNEL_H_
#define STOCKADE_WIRE_CHANNEL_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "wire/message.h"

namespace stockade {

using StreamId = uint64_t;

// Open from the start.
inline constexpr StreamId kControlStream = 0;

// Each sandbox has two streams: an even one for runs, and the next for files.
constexpr StreamId FileStreamOf(StreamId stream) { return stream | 1U; }
constexpr StreamId RunStreamOf(StreamId stream) { return stream & ~StreamId{1}; }

class Channel {
 public:
  static constexpr size_t kMaxFrame = size_t{64} << 10U;
  static constexpr size_t kWindow = size_t{256} << 10U;

  enum class Side : uint8_t { kSupervisor, kFarEnd };

  struct Event {
    enum class Type : uint8_t { kOpened, kMessage, kFinished, kCancelled };
    Type type{};
    StreamId stream = 0;
    Message message;
  };

  explicit Channel(Side side);

  // Ids must increase. The calls below do nothing on a stream that is closed.
  void Open(StreamId id);
  // For a connection: no message that comes on it may be larger than a frame.
  void OpenForBytes(StreamId id);
  void Send(StreamId id, const Message& message);
  // Sends as much as credit allows, as Bytes messages of a frame each, and says how much that was.
  size_t SendBytes(StreamId id, std::string_view bytes);
  bool HasCredit(StreamId id) const;
  // Half-closes: this side drops what it has not sent and sends no more, but still receives.
  void Finish(StreamId id);
  // Closes both directions at once.
  void Cancel(StreamId id);
  // While paused, the other side gets no credit, and so stops within one window.
  void SetPaused(StreamId id, bool paused);

  // Bytes that wait for credit.
  size_t Backlog(StreamId id) const;

  // A failure (kProtocol) is final: the caller must end the far end.
  Result<std::vector<Event>> Receive(std::string_view bytes);
  std::string TakeOutput();

 private:
  enum class FrameType : uint8_t { kHello = 1, kOpen, kPart, kLastPart, kCredit, kFinish, kCancel };

  struct Stream {
    std::list<std::string> unsent;
    size_t sent_of_first = 0;
    size_t backlog = 0;
    size_t credit = kWindow;
    std::string partial;
    size_t uncredited = 0;
    bool for_bytes = false;
    bool paused = false;
    bool finished_here = false;
    bool finished_there = false;
  };

  void PutFrame(FrameType type, StreamId id, std::string_view payload = {});
  void PutFrameHeader(FrameType type, StreamId id, size_t size);
  void SendWhatCreditAllows(StreamId id, Stream& stream);
  void GiveCredit(StreamId id, Stream& stream);
  Status OnFrame(FrameType type, StreamId id, std::string_view payload, std::vector<Event>& events);
  Status AdmitPart(StreamId id, Stream& stream, size_t size);
  Status OnCredit(StreamId id, Stream& stream, std::string_view payload);

  Side side_;
  bool greeted_ = false;
  StreamId highest_ = kControlStream;
  std::map<StreamId, Stream> streams_;
  std::string input_;
  std::string output_;
};

}  // namespace stockade

#endif  // STOCKADE_WIRE_CHANNEL_H_
