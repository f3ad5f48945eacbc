// Files between a request or a reply and a sandbox, in bounded memory whatever their size.
#ifndef STOCKADE_SERVER_TRANSFER_H_
#define STOCKADE_SERVER_TRANSFER_H_

#include "server/route.h"

namespace stockade::server {

// The exchange must hold the sandbox.
Answer Download(Sandbox& sandbox, GuestPath path);
// The request's body, which may be gzipped. If it fails, the part that had come stays.
Task<Status> Upload(http::Exchange& exchange, Sandbox& sandbox, GuestPath path);

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_TRANSFER_H_
