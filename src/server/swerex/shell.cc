#include "server/swerex/shell.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <utility>

#include "base/random_name.h"
#include "base/text.h"
#include "policy/pattern_budget.h"
#include "serve/guest_files.h"

namespace stockade::server::swerex {
namespace {

constexpr size_t kMaxMarkSize = 64;
constexpr size_t kMaxExpected = 32;
constexpr size_t kExpectedWithin = 16 << 10;  // Of the output's end.
constexpr Duration kStartLimit = std::chrono::seconds(60);

// Without a terminal's line ends, colours and movements.
std::string PlainText(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes.substr(at).starts_with("\x1b[")) {
      for (at += 2; at < bytes.size() && bytes[at] >= ' ' && bytes[at] < '@';) ++at;
    } else if (!bytes.substr(at).starts_with("\r\n")) {
      text += bytes[at];
    }
  }
  return text;
}

Result<std::vector<Pattern>> Compile(const std::vector<std::string>& expected) {
  if (expected.size() > kMaxExpected)
    return Failure{ErrorCode::kInvalid, "there are too many expected texts"};
  std::vector<Pattern> patterns;
  PatternBudget budget;
  for (const std::string& text : expected) {
    STOCKADE_CHECK(budget.Spend(text));
    STOCKADE_TRY(Pattern pattern, Pattern::Compile(text));
    patterns.push_back(std::move(pattern));
  }
  return patterns;
}

}  // namespace

Task<Status> Shell::Start() {
  STOCKADE_CO_TRY(name_, RandomName(16));
  // It clears the prompts each time, since activating a virtualenv sets them. It writes to the
  // input, which is the terminal even after `exec >log`. A nested bash inherits it, and edits
  // lines.
  const std::string on_prompt =
      Concat(R"(printf '\036)", name_, R"(%d:%d\037' "$__command" $? >&0; PS0= PS1= PS2=; )",
             "bind 'set enable-bracketed-paste off' 2>/dev/null");
  const Json request = Json::Object{
      {"argv", Json::Array{"bash", "--norc", "--noprofile", "--noediting", "-i"}},
      {"terminal", Json::Object{{"rows", 24}, {"columns", 80}}},
      {"variables",
       Json::Object{{"PROMPT_COMMAND", on_prompt}, {"__on_prompt", on_prompt}, {"HISTFILE", ""}}}};
  STOCKADE_CO_TRY(process_, co_await GuestProcess::Start(sandbox_, request));
  pump_.Start(Pump());
  ++commands_;
  auto starting = Send(Concat("stty -echo; set +H; export __command=", commands_, '\n'), commands_,
                       {kStartLimit});
  STOCKADE_CO_CHECK(co_await starting);
  co_return Status();
}

void Shell::Close() {
  if (process_) process_->Signal(SIGHUP);  // Bash passes it on to its jobs.
}

Task<Status> Shell::Pump() {
  const size_t limit = std::max(sandbox_.profile()->policy.limits.output.value.bytes, kMaxMarkSize);
  while (!ended_) {
    const Result<GuestProcess::Output> read = co_await process_->Read();
    if (!read.ok()) {
      ended_ = read.failure();
    } else if (read->bytes.empty()) {
      ended_ = {ErrorCode::kClosed,
                "the session's shell has exited: " + Abbreviate(PlainText(output_), 2000)};
    } else {
      const size_t old = output_.size();
      output_ += read->bytes;
      TakeMarks(old - std::min(old, kMaxMarkSize));
      dropped_ += output_.size() - std::min(output_.size(), limit);
      KeepEnd(output_, limit);
    }
    changed_.NotifyAll();
  }
  co_return Status();
}

void Shell::TakeMarks(size_t from) {
  const std::string opening = '\x1e' + name_;
  const std::string rest = output_.substr(from);
  output_.resize(from);
  size_t done = 0;
  for (size_t at = 0; (at = rest.find(opening, at)) != std::string::npos; ++at) {
    const std::string_view mark = std::string_view(rest).substr(at, kMaxMarkSize);
    const size_t end = mark.find('\x1f');
    if (at < done || end == std::string_view::npos) continue;
    const char* colon =
        std::from_chars(mark.begin() + opening.size(), mark.begin() + end, last_command_).ptr;
    if (*colon == ':') std::from_chars(colon + 1, mark.begin() + end, last_code_);
    ++prompts_;
    output_.append(rest, done, at - done);
    done = at + end + 1;
  }
  output_.append(rest, done);
}

std::string Shell::TakeOutput(size_t size, size_t skipped) {
  std::string text = PlainText(std::string_view(output_).substr(0, size));
  output_.erase(0, size + skipped);
  if (dropped_ == 0) return text;
  return Concat('[', std::exchange(dropped_, 0), " bytes of output were left out]\n", text);
}

Task<Result<Shell::Seen>> Shell::Send(std::string keys, std::optional<int64_t> command, Wait wait) {
  auto watching = Watch(std::move(keys), command, std::move(wait.expected));
  if (!wait.limit) return watching;
  const Failure late{ErrorCode::kTimeout,
                     Concat("the command has not ended within ", FormatDuration(*wait.limit))};
  return First(loop_, std::move(watching), FailAfter<Seen>(loop_, *wait.limit, late));
}

Task<Result<Shell::Seen>> Shell::Watch(std::string keys, std::optional<int64_t> command,
                                       std::vector<std::string> expected) {
  STOCKADE_CO_TRY(const std::vector<Pattern> patterns, Compile(expected));
  const int64_t prompts = prompts_;
  // After `exit` in a nested bash, the outer one's prompt has an old number.
  const bool any_prompt_ends_it = std::exchange(at_prompt_, false) || !command;
  if (!ended_) STOCKADE_CO_CHECK(co_await process_->Write(keys, /*end=*/false));
  while (true) {
    const std::string_view end = std::string_view(output_).substr(
        output_.size() - std::min(output_.size(), kExpectedWithin));
    for (size_t index = 0; index < patterns.size(); ++index) {
      if (const auto found = patterns[index].Find(end)) {
        co_return Seen{TakeOutput(found->data() - output_.data(), found->size()), std::nullopt,
                       expected[index]};
      }
    }
    if (any_prompt_ends_it ? prompts_ > prompts : last_command_ >= command) {
      at_prompt_ = command.has_value();
      co_return Seen{TakeOutput(output_.size(), 0), last_code_};
    }
    if (ended_) co_return *ended_;
    co_await changed_.Wait();
  }
}

Result<GuestPath> Shell::ScriptPath(int64_t command) const {
  return GuestPath::Parse(Concat("/tmp/.session-", name_, '-', command));
}

// The script goes through a file, since a terminal takes lines of 4 KiB at most. The file stays
// until the shell has come to it, which after a time-out may be much later. The typed line hands
// `$?` on, and restores the hook, which a sourced .bashrc may replace.
Task<Result<Shell::Seen>> Shell::Run(std::string script, Wait wait) {
  const auto turn = co_await turns_.Enter();
  while (removed_scripts_ < std::min(last_command_, commands_)) {
    STOCKADE_CO_TRY(GuestPath old, ScriptPath(++removed_scripts_));
    (void)co_await RemoveGuestPath(sandbox_, std::move(old));
  }
  STOCKADE_CO_TRY(const GuestPath path, ScriptPath(commands_ + 1));
  STOCKADE_CO_CHECK(sandbox_.RecordInput(process_->number(), script));
  STOCKADE_CO_CHECK(co_await WriteGuestFile(sandbox_, path, script));
  ++commands_;
  auto running =
      Send(Concat("__status=$?; export __command=", commands_, "; __script=$(<", path.text(), "); ",
                  R"((exit $__status) && :; eval "$__script"; __status=$?; )",
                  R"(export PROMPT_COMMAND="$__on_prompt"; (exit $__status) && :)", '\n'),
           commands_, std::move(wait));
  co_return co_await running;
}

Task<Result<Shell::Seen>> Shell::Type(std::string line, Wait wait) {
  const auto turn = co_await turns_.Enter();
  STOCKADE_CO_CHECK(sandbox_.RecordInput(process_->number(), line));
  auto typing = Send(line + '\n', std::nullopt, std::move(wait));
  co_return co_await typing;
}

// It takes no turn, so that it can end a command that another request waits for.
Task<Result<Shell::Seen>> Shell::Interrupt(int64_t tries, Wait wait) {
  for (int64_t tried = 0; tried < tries; ++tried) {
    auto interrupting = Send("\x03", std::nullopt, wait);
    Result<Seen> seen = co_await interrupting;
    if (seen.ok() || seen.failure().code != ErrorCode::kTimeout) co_return seen;
  }
  wait = {std::chrono::seconds(5)};
  auto stopping = Send("\x1a", std::nullopt, wait);
  STOCKADE_CO_TRY(const Seen stopped, co_await stopping);
  auto killing = Run("kill -9 %%; while kill -0 %% 2>/dev/null; do sleep 0.01; done", wait);
  STOCKADE_CO_TRY(Seen killed, co_await killing);
  killed.output.insert(0, stopped.output);
  co_return killed;
}

}  // namespace stockade::server::swerex
