#ifndef STOCKADE_SANDBOX_STAGES_H_
#define STOCKADE_SANDBOX_STAGES_H_

#include <chrono>
#include <cstdint>

#include "base/event_loop.h"
#include "sandbox/launcher.h"

namespace stockade {

inline void KillUnlessSaving(Cell& cell, Timer& timer, int chances) {
  timer.Set(std::chrono::seconds(5), [&cell, &timer, chances] {
    if (!cell.Saving()) return cell.Kill("it did not stop a run when told to");
    if (chances == 0) return cell.Kill("it did not finish writing back its mounts");
    KillUnlessSaving(cell, timer, chances - 1);
  });
}

// Ends a run as gently as it allows. Cancel `timer` once it has ended; `cell` must last until then.
inline void EndRunInStages(Cell& cell, uint32_t run, Timer& timer) {
  cell.Interrupt(run);
  timer.Set(std::chrono::milliseconds(500), [&cell, run, &timer] {
    cell.Abort(run);
    KillUnlessSaving(cell, timer, 24);
  });
}

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_STAGES_H_
