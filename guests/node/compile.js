// Turns a run's code into standard JavaScript, with every line where it was. The top-level
// functions become a script of their own, and the rest the body of an async function.
import { runInThisContext } from "node:vm";
import { finalExpressions, isLocal, parse, targetsOf, walk } from "./syntax.js";
import { globalName, hoist, isRenamed, noteAssignment, reserve } from "./variables.js";

// The global through which compiled code reaches the runner: see globals.js.
export const RUNNER = "$stockade";
const VALUE = "$stockadeValue";

const quote = JSON.stringify;
const lineBreaks = (text) => text.replace(/[^\n]+/g, "");
const blank = (text) => text.replace(/[^\n]/g, " ");
const isLoopHead = (node, parent) => parent.init === node || parent.left === node;

function isAnonymousCode(node) {
  if (node.type === "ParenthesizedExpression") return isAnonymousCode(node.expression);
  return /^(ArrowFunction|Function|Class)Expression$/.test(node.type) && !node.id;
}

class Compilation {
  // [start, end, text]. Those at one place apply in the order in which they were made.
  edits = [];
  // The identifiers that a top-level `let` or `const` binds, and which of the two does.
  lexical = new Map();
  hoisted = [];
  functions = [];

  constructor(code) {
    this.code = code.replace(/^#!/, "//");
    this.program = parse(this.code);
    this.strict = this.program.body.some(({ directive }) => directive === "use strict");
  }

  replace(start, end, text) {
    this.edits.push([start, end, text + lineBreaks(this.code.slice(start, end))]);
  }

  surround({ start, end }, before, after) {
    this.replace(start, start, before);
    this.replace(end, end, after);
  }

  /** `const a = 1, {b} = c` becomes assignments: `void (….a = 1, {b: ….b} = c);`. */
  declaration(node, parent) {
    const { kind, declarations, start } = node;
    const inHead = isLoopHead(node, parent);
    this.replace(start, start + kind.length, inHead ? "   " : "void (");
    for (const { id, init } of declarations) {
      for (const target of targetsOf(id)) {
        reserve(target.name);
        if (kind === "var") this.hoisted.push(target.name);
        else this.lexical.set(target, kind);
      }
      if (kind === "var") continue;
      if (init === null) {
        this.replace(id.end, id.end, " = void 0");
      } else if (id.type === "Identifier" && isAnonymousCode(init)) {
        // Assigning to a property would give the function no name.
        this.surround(init, `{[${quote(id.name)}]: `, `}[${quote(id.name)}]`);
      }
    }
    if (!inHead) this.replace(declarations.at(-1).end, node.end, ");");
  }

  importStatement({ source, specifiers, start, end }) {
    const load = (...name) => `await ${RUNNER}.importBinding(${[source.raw, ...name.map(quote)]});`;
    const steps = specifiers.map(({ type, local, imported }) => {
      reserve(local.name);
      if (type === "ImportNamespaceSpecifier") return `${RUNNER}.const.${local.name} = ${load()}`;
      const name = imported?.name ?? imported?.value ?? "default";
      return `${RUNNER}.const.${local.name} = ${load(name)}`;
    });
    this.replace(start, end, steps.join("") || load());
  }

  /** Every top-level name lasts anyway, so `export` adds nothing. Returns what is left. */
  exportStatement(node) {
    const { declaration } = node;
    this.replace(node.start, declaration?.start ?? node.end, ";");
    if (!declaration || declaration.id || declaration.declarations) return declaration;
    return { type: "ExpressionStatement", expression: declaration };
  }

  topLevel(given, isLast) {
    const node = given.type.startsWith("Export") ? this.exportStatement(given) : given;
    if (node?.type === "ImportDeclaration") {
      this.importStatement(node);
    } else if (node?.type === "FunctionDeclaration") {
      reserve(node.id.name);
      this.hoisted.push(node.id.name);
      this.functions.push(node);
    } else if (node?.type === "ClassDeclaration") {
      reserve(node.id.name);
      this.surround(node, `${RUNNER}.let.${node.id.name} = `, ";");
    } else if (node?.kind === "let" || node?.kind === "const") {
      this.declaration(node, this.program);
    } else if (isLast) {
      for (const final of finalExpressions(node)) this.surround(final, `${VALUE} = (0, `, ")");
    } else if (node !== given && node?.expression) {
      this.surround(node.expression, "(", ");");
    }
  }

  outsideFunctions(node, parent) {
    if (node.type === "VariableDeclaration" && node.kind === "var") {
      this.declaration(node, parent);
    } else if (node.type === "ReturnStatement" && node.argument) {
      this.surround(node.argument, " {value: (0, ", ")}");
    } else if (node.type === "FunctionDeclaration" && parent.type === "BlockStatement") {
      if (this.strict || node.async || node.generator) return;
      const { name } = node.id;
      reserve(name);
      this.replace(node.end, node.end, `${RUNNER}.var.${name} = ${globalName(name)};`);
    }
  }

  /** Comes last, when it is known which names are renamed. */
  anywhere(node, parent, shorthands) {
    if (node.type === "Property" && node.shorthand) {
      shorthands.add(node.value.left ?? node.value);
    } else if (node.type === "ImportExpression") {
      this.replace(node.start, node.start + "import".length, `${RUNNER}.import`);
    } else if (node.type === "MetaProperty" && node.meta.name === "import") {
      this.replace(node.start, node.end, `${RUNNER}.meta`);
    } else if (/^(Assignment|Update)Expression$|^For(In|Of)Statement$/.test(node.type)) {
      for (const { name } of targetsOf(node.left ?? node.argument)) {
        if (!isLocal(name, node)) noteAssignment(name);
      }
    } else if (node.type === "Identifier" && !parent.type.endsWith("Specifier")) {
      const kind = this.lexical.get(node);
      if (kind === undefined && !isRenamed(node.name)) return;
      const text = kind ? `${RUNNER}.${kind}.${node.name}` : globalName(node.name);
      this.replace(node.start, node.end, shorthands.has(node) ? `${node.name}: ${text}` : text);
    }
  }

  rewriteNames() {
    const shorthands = new Set();
    walk(this.program, (node, parent) => this.anywhere(node, parent, shorthands));
  }

  rewriteStatements() {
    const { body } = this.program;
    const last = body.findLast(({ type }) => !/^(EmptyStatement|FunctionDeclaration)$/.test(type));
    for (const node of body) this.topLevel(node, node === last);
    walk(this.program, (node, parent, inside) => inside || this.outsideFunctions(node, parent));
  }

  /** The code as [the top-level functions, the rest], each with blanks in place of the other. */
  apply() {
    const TURN = null;
    const turns = this.functions.flatMap(({ start, end }) => [
      [start, start, TURN],
      [end, end, TURN],
    ]);
    // Where a function touches its neighbour, what ends the one precedes what begins the other.
    const rank = ([start, end, text]) => (start < end ? 3 : text === TURN ? 1 : closes(text));
    const closes = (text) => (/^[)};]|^ = /.test(text) ? 0 : 2);
    const edits = [...this.edits, ...turns].sort((a, b) => a[0] - b[0] || rank(a) - rank(b));
    const texts = ["", ""];
    let side = 1;
    let done = 0;
    for (const [start, end, text] of [...edits, [this.code.length, this.code.length, ""]]) {
      const part = this.code.slice(done, start) + (text ?? "");
      texts[side] += part;
      if (this.functions.length > 0) texts[1 - side] += blank(part);
      if (text === TURN) {
        side = 1 - side;
        if (side === 0) texts[1] += ";";
      }
      done = end;
    }
    return texts;
  }
}

// The line before the code's first takes what must precede it.
const run = (before, code) =>
  runInThisContext(`${before}\n${code}`, {
    filename: "<code>",
    lineOffset: -1,
    displayErrors: false,
  });

/** Runs a standard script among the runs' variables, and returns its value. */
export function evaluate(script) {
  const compilation = new Compilation(script);
  const declared = compilation.program.body.flatMap(({ id }) => id?.name ?? []);
  for (const name of declared) hoist(name);
  compilation.rewriteNames();
  return run("", compilation.apply()[1]);
}

/** Declares the code's functions, and returns the rest, which resolves to {value} or undefined. */
export function compile(code) {
  const compilation = new Compilation(code);
  compilation.rewriteStatements();
  compilation.rewriteNames();
  const [functions, rest] = compilation.apply();
  const mode = compilation.strict ? '"use strict";' : "";
  const main = run(`${mode}(async () => { let ${VALUE};`, `${rest}\n;return {value: ${VALUE}} })`);
  for (const name of compilation.hoisted) hoist(name);
  if (functions !== "") run(mode, functions);
  // A renamed function gets its name back.
  for (const { id } of compilation.functions) hoist(id.name);
  return main;
}
