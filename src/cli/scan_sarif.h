#ifndef STOCKADE_CLI_SCAN_SARIF_H_
#define STOCKADE_CLI_SCAN_SARIF_H_

#include <string_view>

#include "base/json.h"
#include "cli/scan_report.h"

namespace stockade {

// A SARIF 2.1.0 log. `version` is Stockade's.
Json ScanSarif(const ScanReport& report, std::string_view version);

}  // namespace stockade

#endif  // STOCKADE_CLI_SCAN_SARIF_H_
