// A sandbox that has the functions of probes.py.
#ifndef STOCKADE_SELFTEST_PROBER_H_
#define STOCKADE_SELFTEST_PROBER_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "selftest/subject.h"

namespace stockade::selftest {

class Prober {
 public:
  static Result<Prober> Open(const Subject& subject, Policy policy);

  // The arguments are strings, integers and booleans.
  Result<RunReport> Run(std::string_view probe, const Json::Array& arguments);
  // What the probe returns. It is a failure if the run does not end well.
  Result<Json> Ask(std::string_view probe, const Json::Array& arguments);

 private:
  explicit Prober(std::unique_ptr<Guest> guest) : guest_(std::move(guest)) {}

  std::unique_ptr<Guest> guest_;
};

// The status, with the error if there is one.
std::string DescribeEnding(const RunReport& report);

// A failure unless the status is `ok`.
Status CheckEndedWell(const RunReport& report);

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_PROBER_H_
