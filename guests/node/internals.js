// Node's private modules, for the little that a lasting process needs and Node has no interface for.
import Module, { createRequire } from "node:module";

const PASSAGE = "$stockadeInternals";
const { _load: insider } = Module;

let requireInternal;

/** The inspector can see the `require` that one of Node's own functions has captured. */
function findRequire() {
  const session = new (createRequire(import.meta.url)("node:inspector").Session)();
  function ask(method, parameters) {
    let answer;
    // In its own thread a session answers at once.
    session.post(`Runtime.${method}`, parameters, (_, result) => {
      answer = result;
    });
    return answer;
  }
  const passage = { insider };
  Object.defineProperty(globalThis, PASSAGE, { value: passage, configurable: true });
  session.connect();
  try {
    const { objectId } = ask("evaluate", { expression: `${PASSAGE}.insider` }).result;
    const { internalProperties } = ask("getProperties", { objectId, ownProperties: true });
    ask("callFunctionOn", {
      objectId: internalProperties.find(({ name }) => name === "[[Scopes]]").value.objectId,
      functionDeclaration: `function () { ${PASSAGE}.require = this[0].object.require }`,
    });
    return passage.require;
  } finally {
    session.disconnect();
    delete globalThis[PASSAGE];
  }
}

/** The exports of `internal/NAME`, or undefined if this release of Node does not give them. */
export function internal(name) {
  try {
    requireInternal ??= findRequire();
    return requireInternal(`internal/${name}`);
  } catch {
    return undefined;
  }
}
