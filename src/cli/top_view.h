// The live view of `stockade top`: what it shows, and what the keys do.
#ifndef STOCKADE_CLI_TOP_VIEW_H_
#define STOCKADE_CLI_TOP_VIEW_H_

#include "base/result.h"

namespace stockade::top {

// Takes the terminal over until the user quits, and gives the exit code.
Result<int> ShowLiveView();

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_VIEW_H_
