#include "agent/dns.h"

#include <netinet/in.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "wire/bytes.h"

namespace stockade::agent {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr size_t kMaxLabel = 63;
constexpr size_t kMaxName = 253;
constexpr uint16_t kIsAnswer = 0x8000;
constexpr uint16_t kOperation = 0x7800;
constexpr uint16_t kRecursionWanted = 0x0100;
constexpr uint16_t kRecursionOffered = 0x0080;
constexpr uint16_t kAddressType = 1;
constexpr uint16_t kInternetClass = 1;
constexpr uint16_t kNameOfTheQuestion = 0xC000 | kHeaderSize;

enum class Code : uint8_t { kFine = 0, kMalformed = 1, kNoSuchName = 3, kUnsupported = 4 };

bool FitsHostName(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
}

// Empty for a name that no host can have. A question never points elsewhere for its name.
std::optional<std::string> ReadName(ByteReader& reader) {
  std::string name;
  bool fits = true;
  while (const size_t size = reader.Get<uint8_t>()) {
    const std::string_view label = reader.GetBytes(size);
    if (!name.empty()) name += '.';
    name += label;
    if (size > kMaxLabel || name.size() > kMaxName) return std::nullopt;
    fits = fits && std::ranges::all_of(label, FitsHostName);
  }
  return fits ? ToLower(name) : "";
}

}  // namespace

std::string AnswerDns(std::string_view query, const NameLookup& lookup) {
  ByteReader reader(query);
  const auto id = reader.Get<uint16_t>();
  const uint16_t flags = ntohs(reader.Get<uint16_t>());
  const uint16_t questions = ntohs(reader.Get<uint16_t>());
  reader.GetBytes(6);
  if (!reader.ok() || (flags & kIsAnswer) != 0) return "";

  std::string answer;
  ByteWriter writer(answer);
  const auto put = [&writer](auto... numbers) {
    (writer.Put(htons(static_cast<uint16_t>(numbers))), ...);
  };
  const auto begin = [&](Code code, std::string_view question = {}, int answers = 0) {
    writer.Put(id);
    put(kIsAnswer | kRecursionOffered | (flags & (kOperation | kRecursionWanted)) |
            static_cast<uint16_t>(code),
        question.empty() ? 0 : 1, answers, 0, 0);
    return answer += question;
  };
  if ((flags & kOperation) != 0) return begin(Code::kUnsupported);

  const std::optional<std::string> name = ReadName(reader);
  const uint16_t type = ntohs(reader.Get<uint16_t>());
  const uint16_t kind = ntohs(reader.Get<uint16_t>());
  if (questions != 1 || !name || !reader.ok()) return begin(Code::kMalformed);
  const auto question =
      query.substr(kHeaderSize, query.size() - kHeaderSize - reader.rest().size());
  if (name->empty() || name->ends_with(".arpa")) return begin(Code::kNoSuchName, question);
  if (type != kAddressType || kind != kInternetClass) return begin(Code::kFine, question);

  const std::optional<uint32_t> address = lookup(*name);
  if (!address) return begin(Code::kNoSuchName, question);
  begin(Code::kFine, question, 1);
  put(kNameOfTheQuestion, kAddressType, kInternetClass, 0, 0, sizeof *address);  // Not to be kept.
  writer.Put(htonl(*address));
  return answer;
}

}  // namespace stockade::agent
