// The rules of rules.cc, as the build has compiled them for this architecture.
#ifndef STOCKADE_JAIL_FILTER_PROGRAM_H_
#define STOCKADE_JAIL_FILTER_PROGRAM_H_

#include <linux/filter.h>

namespace stockade::jail {

sock_fprog FilterProgram();

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_FILTER_PROGRAM_H_
