// stockade-jail: the wall of the process tier, and the place in which other tiers' runtimes run.
// Read keeper.cc, and then confine.cc.
#include <sys/utsname.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "jail/keeper.h"
#include "jail/kernel_files.h"
#include "jail/report.h"
#include "jail/spec.h"

namespace stockade::jail {
namespace {

// Earlier kernels lack recursive mount attributes, or count a user's processes across namespaces.
Status CheckKernel() {
  utsname system{};
  uname(&system);
  const std::vector<std::string> numbers = PartsOf(system.release, '.');
  if (numbers.size() >= 2 &&
      std::pair(LeadingNumber(numbers[0]).value_or(0), LeadingNumber(numbers[1]).value_or(0)) >=
          std::pair<uint64_t, uint64_t>(5, 14)) {
    return {};
  }
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("this tier needs Linux 5.14 or later, and this is ",
                        std::string_view(system.release))};
}

Result<Spec> Prepare() {
  STOCKADE_CHECK(CheckKernel());
  const Fd file(kSpecDescriptor);
  STOCKADE_TRY(const std::string text, ReadAll(file.get(), size_t{16} << 20U, "the jail's spec"));
  if (chdir("/") != 0) return Cannot("leave the working directory");
  return Spec::Parse(text);
}

}  // namespace
}  // namespace stockade::jail

int main() {
  const auto spec = stockade::jail::Prepare();
  if (!spec.ok()) {
    stockade::jail::SendFailure(spec.failure());
    return 1;
  }
  return stockade::jail::Keep(*spec);
}
