#include "agent/runner.h"

#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/text.h"

namespace stockade::agent {
namespace {

Json ErrorOutcome(std::string_view type, std::string_view message) {
  return Json::Object{{"error", Json::Object{{"type", type}, {"message", message}}}};
}

}  // namespace

Ending Ending::Error(std::string_view type, std::string_view message) {
  return {.head = ErrorOutcome(type, message).Dump()};
}

Json CrashOf(std::string_view name, int status) {
  Json crash;
  if (WIFSIGNALED(status)) {
    const char* signal = sigabbrev_np(WTERMSIG(status));
    crash = ErrorOutcome(
        "Crash", Concat(name, " was killed by ",
                        signal ? Concat("SIG", signal) : Concat("signal ", WTERMSIG(status)),
                        ". Its variables are lost, and the files are kept"));
  }
  crash.Set("exit_code", ExitCodeOf(status));
  return crash;
}

Status Runner::Begin(Message order, std::string_view input) {
  if (!input_.valid()) STOCKADE_CHECK(OpenStreams());
  STOCKADE_CHECK(Refill(input_, input));
  if (pid_ == 0) STOCKADE_CHECK(Start());
  STOCKADE_CHECK(Deliver(std::move(order)));
  in_run_ = true;
  output_->BeginRun();
  error_->BeginRun();
  return {};
}

Status Runner::OpenStreams() {
  STOCKADE_TRY(Pipe output, Pipe::Make());
  STOCKADE_TRY(Pipe error, Pipe::Make());
  STOCKADE_TRY(input_, MakeMemoryFile());
  output_.emplace(commons_.loop, commons_.uplink, MessageKind::kStdout, std::move(output));
  error_.emplace(commons_.loop, commons_.uplink, MessageKind::kStderr, std::move(error));
  return {};
}

Status Runner::Start() {
  STOCKADE_TRY(auto sockets, MakeSocketPair());
  STOCKADE_TRY(const Command command,
               Prepare({input_.get(), output_->writer(), error_->writer(), sockets.second.get()}));
  STOCKADE_TRY(pid_, commons_.children.Start(command, [this](int status) { Reaped(status); }));
  garbled_ = false;
  socket_ = std::make_shared<Conduit>(commons_.loop, std::move(sockets.first),
                                      [this](std::string_view bytes) {
                                        if (garbled_ || OnData(bytes).ok()) return;
                                        garbled_ = true;
                                        if (pid_ != 0) kill(pid_, SIGKILL);
                                      });
  return {};
}

void Runner::Reaped(int status) {
  pid_ = 0;
  socket_->Drain();
  socket_.reset();
  Ending ending = OnExit(status);
  if (garbled_) {
    ending.crash = ErrorOutcome("GuestError",
                                "the code wrote to the descriptor that its interpreter keeps for "
                                "Stockade, so the interpreter was ended");
  }
  if (!in_run_ && !ending.crash.is_null()) lost_ = true;
  End(std::move(ending));
}

void Runner::End(Ending ending) {
  if (std::exchange(in_run_, false)) on_end_(std::move(ending));
}

void Runner::EndOutput() {
  output_->EndRun();
  error_->EndRun();
}

}  // namespace stockade::agent
