#ifndef STOCKADE_WORKER_JAIL_H_
#define STOCKADE_WORKER_JAIL_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "worker/written_pages.h"

namespace stockade::worker {

// From here on the process can compute, start threads, talk on descriptor 0 and complain on 2, and
// nothing else. Call it while there is one thread. Gives the names of the controls in force.
Result<std::vector<std::string>> EnterJail(WrittenPages& pages);

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_JAIL_H_
