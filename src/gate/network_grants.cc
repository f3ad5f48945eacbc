#include "gate/network_gate.h"
#include "gate/passage.h"

namespace stockade {

OpenGrant::OpenGrant(std::unique_ptr<Passage> passage) : passage_(std::move(passage)) {}
OpenGrant::OpenGrant(OpenGrant&& other) noexcept = default;
OpenGrant& OpenGrant::operator=(OpenGrant&& other) noexcept = default;
OpenGrant::~OpenGrant() = default;

void OpenGrant::OnForbidden(std::function<void(const Failure&)> listener) {
  passage_->on_forbidden = std::move(listener);
  if (passage_->forbidden && passage_->on_forbidden) passage_->on_forbidden(*passage_->forbidden);
}

void OpenGrant::CountDownload(uint64_t bytes) { passage_->total.received += bytes; }

void OpenGrant::NoteError(std::string_view message) {
  if (passage_->error.empty()) passage_->error = message;
}

const Endpoint& ConnectionGrant::endpoint() const { return passage().destination->endpoint(); }
bool ConnectionGrant::must_read_requests() const { return passage().destination->ReadsRequests(); }

const Database& SessionGrant::database() const { return *passage().database; }

}  // namespace stockade
