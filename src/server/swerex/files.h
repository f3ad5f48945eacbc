// SWE-ReX's routes for files.
#ifndef STOCKADE_SERVER_SWEREX_FILES_H_
#define STOCKADE_SERVER_SWEREX_FILES_H_

#include "server/route.h"

namespace stockade::server::swerex {

Answer ReadText(Call& call);
Answer WriteText(Call& call);
Answer UploadForm(Call& call);

}  // namespace stockade::server::swerex

#endif  // STOCKADE_SERVER_SWEREX_FILES_H_
