#include <sys/mman.h>

#include "base/fd.h"
#include "base/text.h"
#include "gate/audit_reader.h"
#include "policy/parsing.h"
#include "seeded.h"

namespace stockade {
namespace {

class Tampering : public Seeded {
 protected:
  // A sound chain of these notes.
  static std::string Chain(const std::vector<std::string>& notes, AuditHead& end) {
    std::string text;
    for (const std::string& note : notes) {
      text += ChainRecord(end, WallTime(), "box", "note", Json::Object{{"note", note}}) + '\n';
    }
    return text;
  }

  bool Verifies(const std::string& text) const {
    const Fd file(memfd_create("log", MFD_CLOEXEC));
    Must(WriteAll(file.get(), text));
    return !Must(ReadAuditLog(Concat("/proc/self/fd/", file.get()), head.hash)).broken;
  }

  size_t AnyPlace(const std::string& text) {
    const size_t place = Below(text.size() + 1);
    return Below(2) == 0 ? place : text.rfind('\n', place) + 1;
  }

  void Change(std::string& text) {
    const size_t one = AnyPlace(text);
    const size_t other = AnyPlace(text);
    const size_t start = std::min(one, other);
    const std::string piece = text.substr(start, std::max(one, other) - start);
    const size_t choice = Below(5);
    if (choice < 2) text.erase(start, piece.size());
    if (choice == 1 || choice == 2) text.insert(AnyPlace(text), piece);
    if (choice == 3)
      text.insert(one, OneOf({" ", "\n", "\r", "<torn>\n", "{<torn>\n", "\xEF\xBB\xBF"}));
    if (choice == 4) text.resize(one);
  }

  std::vector<std::string> AnyNotes() {
    std::vector<std::string> made(1 + Below(6));
    for (std::string& note : made) note = OneOf({"", "a", "é\n", "<torn>", "\"}"});
    return made;
  }

  std::vector<std::string> notes = AnyNotes();
  AuditHead head;
  const std::string log = Chain(notes, head);
};

TEST_P(Tampering, NoBitCanBeFlipped) {
  ASSERT_TRUE(Verifies(log));
  for (size_t at = 0; at < log.size(); ++at) {
    std::string changed = log;
    changed[at] = static_cast<char>(changed[at] ^ (1U << Below(8)));
    EXPECT_FALSE(Verifies(changed)) << changed;
  }
}

// A log may grow after its head was noted, and a crash may cost it its last newline.
TEST_P(Tampering, NothingUpToTheHeadCanBeCutMovedOrAdded) {
  for (int round = 0; round < 500; ++round) {
    std::string changed = log;
    for (size_t count = 1 + Below(3); count > 0; --count) Change(changed);
    if ((changed + '\n').starts_with(log)) continue;
    EXPECT_FALSE(Verifies(changed)) << changed;
  }
}

TEST_P(Tampering, NorCanTheChainBeMadeAnew) {
  notes[Below(notes.size())] += '!';
  AuditHead forged;
  EXPECT_FALSE(Verifies(Chain(notes, forged)));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Tampering, ::testing::Range(0, 8));

}  // namespace
}  // namespace stockade
