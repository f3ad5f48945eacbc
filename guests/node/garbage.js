// V8 knows nothing of limits.memory, and would keep one run's dead buffers until they fail the next.
import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";

const WORTH_COLLECTING = 16 << 20;
const { memoryUsage } = process;

let collect;
let kept = 0;

function bufferBytes() {
  try {
    return memoryUsage().arrayBuffers;
  } catch {
    return 0; // There is no /proc.
  }
}

export function freeDeadBuffers() {
  if (bufferBytes() - kept < WORTH_COLLECTING) return;
  if (collect === undefined) {
    createRequire(import.meta.url)("node:v8").setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc");
  }
  // The second waits for the first one's sweep.
  collect();
  collect();
  kept = bufferBytes();
}
