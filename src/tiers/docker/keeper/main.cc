// stockade-docker: keeps one sandbox's container, and carries its channel. It has the descriptors
// of stockade-jail (jail/spec.h), and like that ends the sandbox when the lifeline closes.
#include <unistd.h>

#include <csignal>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "jail/kernel_files.h"
#include "jail/metering.h"
#include "jail/report.h"
#include "jail/spec.h"
#include "tiers/docker/keeper/container.h"
#include "tiers/docker/keeper/errands.h"
#include "tiers/docker/keeper/find_agent.h"
#include "tiers/docker/keeper/janitor.h"
#include "tiers/docker/keeper/leftovers.h"
#include "tiers/docker/keeper/order.h"
#include "tiers/docker/keeper/relay.h"
#include "tiers/docker/keeper/request.h"
#include "tiers/docker/keeper/root_image.h"

namespace stockade::docker {
namespace {

void Announce(std::string_view control) {
  jail::SendReport(jail::kReportDescriptor, jail::Report::Kind::kControl, control);
}

std::string NewName() {
  std::random_device device;
  return Concat("stockade-", std::uniform_int_distribution<uint64_t>()(device));
}

// Gives the container's id.
Result<std::string> Raise(Container& container, Janitor& janitor, const jail::Spec& spec,
                          const Order& order) {
  STOCKADE_TRY(const Json info, container.engine().Require("describe itself", "GET", "/info"));
  STOCKADE_CHECK(CheckCgroups(info));
  Container errand(container.engine(), janitor, container.name() + "-errand");
  STOCKADE_TRY(const bool bound, CreateWithRoot(container, errand, spec, order));
  STOCKADE_TRY(const Json created, container.Inspect());
  STOCKADE_TRY(const std::vector<std::string> limits,
               CheckKept(spec, order, created["HostConfig"]));
  Announce(bound ? "bound_root" : "packed_root");
  for (const std::string& control : limits) Announce(control);
  if (!order.mount_points.empty()) {
    STOCKADE_CHECK(MakeMountPoints(errand, spec, order, container.name()));
  }
  STOCKADE_CHECK(container.Start());
  janitor.Tell(Janitor::News::kStarted, container.name());
  return std::string(created["Id"].StringOr(""));
}

Status Meter(const jail::Spec& spec, const std::string& id, meter::Counters& counters) {
  if (spec.counting == jail::Counting::kOff) return {};
  const Result<pid_t> agent = FindAgent(id);
  STOCKADE_TRY(counters,
               jail::Settle(spec, agent.ok() ? meter::Counters::Attach(*agent) : agent.failure()));
  return jail::ReportCounters(counters);
}

// It always fails, with the reason for the end. For the owner's own wish that is kClosed.
Status Run(Container container, Janitor& janitor, const jail::Spec& spec, const Order& order,
           meter::Counters& counters) {
  STOCKADE_TRY(const std::string id, Raise(container, janitor, spec, order));
  STOCKADE_TRY(const std::string errors,
               Relay(container.engine().address(), STDIN_FILENO, container.streams(),
                     container.early_output(), [&] { return Meter(spec, id, counters); }));
  STOCKADE_TRY(const std::string end, container.AwaitEnd());
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("the container ", end, errors.empty() ? "" : ": ", Trim(errors))};
}

Status Keep() {
  if (chdir("/") != 0) return jail::Cannot("leave the working directory");
  STOCKADE_TRY(const std::string text,
               ReadAll(Fd(jail::kSpecDescriptor).get(), size_t{16} << 20U, "the spec"));
  STOCKADE_TRY(const jail::Spec spec, jail::Spec::Parse(text));
  STOCKADE_TRY(Order order, Order::Parse(spec.variables.empty() ? "" : spec.variables[0]));

  const engine::Engine engine({order.socket, jail::kReportDescriptor});
  STOCKADE_TRY(const engine::Answer own_call, engine.Call("GET", "/libpod/_ping"));
  order.podman = own_call.ok();

  const std::string name = NewName();
  std::vector<std::string> volumes;
  while (volumes.size() < order.volumes.size()) volumes.push_back(VolumeName(name, volumes.size()));
  // A signal to a whole service should end the supervisor, and leave us to clear up after it.
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) (void)std::signal(signal, SIG_IGN);
  Janitor janitor(order.socket, std::move(volumes));
  STOCKADE_CHECK(janitor.Start());
  meter::Counters counters;
  Status ended = Run(Container(engine, janitor, name, VolumeRequests(order, name)), janitor, spec,
                     order, counters);
  std::exchange(counters, {}).Linger();
  // The owner hears of a failure at once, and the janitor works on alone.
  if (ended.failure().code != ErrorCode::kClosed) return ended;
  janitor.Finish();
  return {};
}

}  // namespace
}  // namespace stockade::docker

int main() {
  const stockade::Status status = stockade::docker::Keep();
  if (!status.ok()) stockade::jail::SendFailure(status.failure());
  return status.ok() ? 0 : 1;
}
