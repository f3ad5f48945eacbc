#include "server/mcp_box.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace stockade::server {
namespace {

// Progress is all that comes without end, and a client that is behind does not need it.
constexpr size_t kMaxProgressBacklog = 64 << 10;

}  // namespace

McpBox::McpBox(EventLoop& loop, Lease& lease)
    : loop_(loop),
      session_(loop, lease.sandbox(), [this](Json message) { Deliver(std::move(message)); }) {
  lease.SetApprover([this](const ToolRequest& call) { session_.Ask(call); });
}

std::shared_ptr<McpBox::Post> McpBox::Request(Json message) {
  const int64_t serial = ++serials_;
  const std::shared_ptr<Post> post(new Post{.id = message["id"]}, [this, serial](const Post* gone) {
    Withdraw(serial);
    delete gone;
  });
  post->progress_token = message["params"]["_meta"]["progressToken"];
  post->runs_code = message["params"]["name"].StringOr("") == "run_code";
  post->feed = std::make_shared<http::Feed>(loop_, post->progress_token.is_null() ? "\n" : ":\n\n");
  posts_[serial] = post.get();
  message.Set("id", serial);
  if (!post->progress_token.is_null())
    message.Find("params")->Find("_meta")->Set("progressToken", serial);
  session_.Receive(message);
  return post;
}

void McpBox::Tell(const Json& message) {
  if (message["method"].StringOr("") != "notifications/cancelled") return session_.Receive(message);
  const Json& id = message["params"]["requestId"];
  const auto found =
      std::ranges::find_if(posts_, [&id](const auto& one) { return one.second->id == id; });
  if (found != posts_.end()) Withdraw(found->first);
}

void McpBox::Withdraw(int64_t serial) {
  const auto entry = posts_.extract(serial);
  if (entry.empty()) return;
  entry.mapped()->feed->End();
  session_.Receive(
      mcp::Notification("notifications/cancelled", Json::Object{{"requestId", serial}}));
}

void McpBox::Deliver(Json message) {
  const std::string method(message["method"].StringOr(""));
  const bool is_progress = method == "notifications/progress";
  // Runs take turns, so a question belongs to the oldest.
  auto found = std::ranges::find_if(posts_, [](const auto& one) { return one.second->runs_code; });
  if (method.empty()) found = posts_.find(message["id"].IntegerOr(0));
  if (is_progress) found = posts_.find(message["params"]["progressToken"].IntegerOr(0));
  if (found == posts_.end()) return;
  Post& post = *found->second;
  if (is_progress && post.feed->backlog() > kMaxProgressBacklog) return;
  if (is_progress) message.Find("params")->Set("progressToken", post.progress_token);
  if (method.empty()) message.Set("id", post.id);
  post.is_streaming = post.is_streaming || !method.empty();
  if (post.is_padded) {
    if (method.empty()) post.feed->Push(message.Dump());
  } else if (post.is_streaming) {
    post.feed->Push(Concat("event: message\ndata: ", message.Dump(), "\n\n"));
  } else {
    post.response = std::move(message);
  }
  if (!method.empty()) return;
  post.feed->End();
  posts_.erase(found);
}

}  // namespace stockade::server
