#include "egress/postgres/stand_in.h"

#include "base/base64.h"
#include "base/text.h"

namespace stockade::postgres {
namespace {

// No statement begins with a string, and base64 cannot end one.
constexpr std::string_view kOpening = "'denied by Stockade: ";

}  // namespace

std::string StandInFor(const Complaint& complaint) {
  const std::string fields =
      Concat('C', Terminated(complaint.state), 'P', Terminated(complaint.position), 'M',
             Terminated(Abbreviate(complaint.message, 1000)));
  return Concat(kOpening, EncodeBase64(fields), '\'');
}

std::optional<Complaint> ComplaintIn(std::string_view error) {
  std::string_view text = ErrorField(error, 'M');
  const size_t start = text.find(kOpening);
  if (ErrorField(error, 'C') != kSyntaxError || start == std::string_view::npos)
    return std::nullopt;
  text.remove_prefix(start + kOpening.size());
  const std::optional<std::string> fields = DecodeBase64(text.substr(0, text.find('\'')));
  if (!fields) return std::nullopt;
  return Complaint{std::string(ErrorField(*fields, 'C')), std::string(ErrorField(*fields, 'M')),
                   std::string(ErrorField(*fields, 'P'))};
}

}  // namespace stockade::postgres
