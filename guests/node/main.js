// The JavaScript runner for Node 18 and later. docs/javascript.md says how it works.
// First: the shared modules need what it leaves for them.
import "./native.js";
import { installGlobals } from "./globals.js";
import { serve } from "./run.js";

installGlobals();
serve();
