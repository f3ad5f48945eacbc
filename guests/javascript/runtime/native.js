// The engine's functions: those in C and a few that main.js adds, or Node's from guests/node. They
// are left in a global, where users' code must not find them.
export const native = globalThis.native;
delete globalThis.native;
