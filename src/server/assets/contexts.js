// Runs in a guest, before E2B's code: gives the one interpreter another context's variables.
(() => {
  const wanted = globalThis._wanted_context;
  delete globalThis._wanted_context;
  // Either folder may have been removed.
  const orWorkspace = (action) => {
    try {
      return action();
    } catch {
      process.chdir("/workspace");
      return "/workspace";
    }
  };
  const key = Symbol.for("stockade.contexts");
  if (!globalThis[key]) {
    const given = new Set(Object.getOwnPropertyNames(globalThis));
    globalThis[key] = { given, slot: wanted.slot, saved: new Map(), covered: {} };
    orWorkspace(() => process.chdir(wanted.folder));
  }
  const state = globalThis[key];

  // QuickJS keeps `let` and `const` where no code can move them.
  if (wanted.slot !== 0 && typeof WebAssembly === "undefined") {
    throw new Error("a second JavaScript context needs Node, which this sandbox lacks");
  }
  if (wanted.slot !== state.slot) {
    const own = {};
    for (const name of Object.getOwnPropertyNames(globalThis)) {
      // The runner relies on those that it has renamed.
      if (state.given.has(name) || name.endsWith("$$")) continue;
      own[name] = Object.getOwnPropertyDescriptor(globalThis, name);
      if (!Reflect.deleteProperty(globalThis, name)) globalThis[name] = undefined;
    }
    state.saved.set(state.slot, [own, orWorkspace(() => process.cwd())]);
    state.slot = wanted.slot;
    const [variables, folder] = state.saved.get(wanted.slot) ?? [{}, wanted.folder];
    Object.defineProperties(globalThis, variables);
    orWorkspace(() => process.chdir(folder));
  }
  for (const slot of state.saved.keys()) {
    if (!wanted.live.includes(slot)) state.saved.delete(slot);
  }

  for (const [name, value] of Object.entries(state.covered)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  state.covered = {};
  for (const [name, value] of Object.entries(wanted.variables)) {
    state.covered[name] = process.env[name];
    process.env[name] = value;
  }
})();
