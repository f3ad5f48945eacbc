// The handlers of E2B's file requests.
#ifndef STOCKADE_SERVER_E2B_FILES_H_
#define STOCKADE_SERVER_E2B_FILES_H_

#include "server/route.h"

namespace stockade::server::e2b {

Answer ReadFile(Call& call);
Answer WriteFiles(Call& call);
Answer StatPath(Call& call);
Answer ListFolder(Call& call);
Answer MakeFolder(Call& call);
Answer MovePath(Call& call);
Answer RemovePath(Call& call);

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_FILES_H_
