// A guest's question to the agent's name server.
#include "agent/dns.h"

#include "fuzz/fuzzing.h"

namespace stockade {

void Try(std::string_view input) {
  const std::string answer = agent::AnswerDns(input, [](const std::string& name) {
    Require(
        name.size() <= 253 &&
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos,
        "only a host's name is looked up");
    return name.ends_with(".test") ? std::optional<uint32_t>(1) : std::nullopt;
  });
  if (answer.empty()) return;
  Require(answer.starts_with(input.substr(0, 2)), "an answer has its question's id");
  Require(answer.size() <= input.size() + 16, "an answer adds one record at most");
  Require(agent::AnswerDns(answer, nullptr).empty(), "an answer is never answered");
}

}  // namespace stockade
