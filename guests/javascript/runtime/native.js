// The guest's C functions. main.c leaves them in a global, where users' code must not find them.
export const native = globalThis.native;
delete globalThis.native;
