// Lets an interactive guest draw on the user's terminal, and do nothing else to it.
#ifndef STOCKADE_CLI_SCREEN_FILTER_H_
#define STOCKADE_CLI_SCREEN_FILTER_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace stockade {

// Passes text, and the escape sequences for the cursor, colours, erasing and input modes. Drops
// the others: those that reach the clipboard, the title, the window, files or a printer, and those
// that would make the terminal type back text of the guest's choice.
class ScreenFilter {
 public:
  // Pieces may end anywhere. What is returned never ends inside a sequence or a character.
  std::string Add(std::string_view bytes);
  // What puts the terminal's modes back, if the guest may have changed any.
  std::string Finish() const;

 private:
  enum class State : uint8_t { kText, kEscape, kControl, kString };

  void AddText(char byte, std::string& shown);
  void AddToSequence(char byte, std::string& shown);

  State state_ = State::kText;
  std::string held_;
  bool has_drawn_ = false;
  bool on_other_screen_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_SCREEN_FILTER_H_
