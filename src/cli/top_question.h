// One request to a supervisor, and the wait for its answer. See serve/operator_socket.h.
#ifndef STOCKADE_CLI_TOP_QUESTION_H_
#define STOCKADE_CLI_TOP_QUESTION_H_

#include <functional>
#include <string>
#include <string_view>

#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"

namespace stockade::top {

class Question {
 public:
  // Either may destroy the question.
  struct Listener {
    // Comes once, and with null if the supervisor has gone.
    std::function<void(const Json&)> on_answer;
    // It is taking too long. The answer may still come.
    std::function<void()> on_late;
  };

  Question(EventLoop& loop, Fd socket, std::string_view request, Listener listener);

 private:
  void OnData(std::string_view bytes);

  Connection connection_;
  Timer patience_;
  std::function<void(const Json&)> on_answer_;
  std::string answer_;
};

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_QUESTION_H_
