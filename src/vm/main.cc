// stockade-vm: the wall of the microvm tier, one for each sandbox. It has the descriptors of
// stockade-jail. Read keeper.cc first.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "base/fd.h"
#include "environment/host.h"
#include "jail/kernel_files.h"
#include "jail/report.h"
#include "vm/keeper.h"

namespace stockade::vm {
namespace {

Result<int> Run() {
  // A signal to a whole service should end the supervisor, and leave us to clear up after it.
  for (const int signal : {SIGPIPE, SIGHUP, SIGINT, SIGTERM}) (void)std::signal(signal, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);  // A disk beyond `ulimit -f` is then an error like others.
  if (chdir("/") != 0) return jail::Cannot("leave the working directory");
  STOCKADE_TRY(const std::string text,
               ReadAll(jail::kSpecDescriptor, size_t{16} << 20U, "the VM's spec"));
  STOCKADE_TRY(const jail::Spec spec, jail::Spec::Parse(text));
  STOCKADE_TRY(const Order order, Order::Parse(spec.arguments.empty() ? "" : spec.arguments[0]));
  for (const std::string& variable : spec.variables) {
    const size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  const std::string folder = environment::FolderOf(environment::RealPath("/proc/self/exe"));
  return Keep(spec, order, folder + "/stockade-init");
}

}  // namespace
}  // namespace stockade::vm

int main() {
  const stockade::Result<int> code = stockade::vm::Run();
  if (!code.ok()) stockade::jail::SendFailure(code.failure());
  return code.ok() ? *code : 1;
}
