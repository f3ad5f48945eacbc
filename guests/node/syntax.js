// Parses a run's code, with the copy of Acorn that is part of Node.
import { runInThisContext } from "node:vm";

const ACORN = "internal/deps/acorn/acorn/dist/acorn";
const OPTIONS = {
  ecmaVersion: "latest",
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
  preserveParens: true,
};

function loadAcorn() {
  const source = process.binding("natives")[ACORN];
  if (source === undefined) {
    throw new Error(`Node ${process.version} has no parser to lend: use another release, or none`);
  }
  const module = { exports: {} };
  const options = { filename: `node:${ACORN}` };
  runInThisContext(`(function (exports, module) {${source}\n})`, options)(module.exports, module);
  return module.exports;
}

function makeParser({ Parser, tokTypes, tokenizer }) {
  return class extends Parser {
    // The language would read a block in a final `{a, b}`, and give it the value of `b`.
    atFinalObject() {
      try {
        const { type, end } = Parser.parseExpressionAt(this.input, this.start, OPTIONS);
        if (type !== "ObjectExpression") return false;
        for (const token of tokenizer(this.input.slice(end), OPTIONS)) {
          if (token.type !== tokTypes.semi) return false;
        }
        return true;
      } catch {
        return false;
      }
    }

    parseStatement(context, topLevel, exports) {
      if (topLevel && this.type === tokTypes.braceL && this.atFinalObject()) {
        return this.parseExpressionStatement(this.startNode(), this.parseExpression());
      }
      return super.parseStatement(context, topLevel, exports);
    }
  };
}

let ScriptParser;

export function parse(code) {
  ScriptParser ??= makeParser(loadAcorn());
  try {
    return ScriptParser.parse(code, OPTIONS);
  } catch (error) {
    if (error.loc === undefined) throw error;
    const refusal = new SyntaxError(error.message.replace(/ \(\d+:\d+\)$/, ""));
    refusal.stack = `${refusal}\n    at <code>:${error.loc.line}:${error.loc.column + 1}`;
    throw refusal;
  }
}

const parents = new WeakMap();
const scopes = new WeakMap();

const isFunction = ({ type }) => /^(Arrow)?Function|^StaticBlock$/.test(type);

/**
 * Calls `visit(node, parent, inFunction)` for every node but the names of properties. It does not
 * recurse, because a long chain of operators is a deep tree.
 */
export function walk(root, visit) {
  const waiting = [[root, undefined, false]];
  while (waiting.length > 0) {
    const [node, parent, inFunction] = waiting.pop();
    parents.set(node, parent);
    visit(node, parent, inFunction);
    const inner = inFunction || isFunction(node);
    for (const field of Object.keys(node)) {
      if ((field === "key" || field === "property") && !node.computed) continue;
      for (const child of Array.isArray(node[field]) ? node[field] : [node[field]]) {
        if (typeof child?.type === "string") waiting.push([child, node, inner]);
      }
    }
  }
}

/** The identifiers that a pattern binds or assigns to. */
export function targetsOf(pattern) {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern];
    case "ObjectPattern":
      return pattern.properties.flatMap((property) => targetsOf(property.value ?? property));
    case "ArrayPattern":
      return pattern.elements.flatMap(targetsOf);
    case "AssignmentPattern":
      return targetsOf(pattern.left);
    case "RestElement":
      return targetsOf(pattern.argument);
    case "ParenthesizedExpression":
      return targetsOf(pattern.expression);
    default:
      return [];
  }
}

function namesBoundBy(node) {
  if (!scopes.has(node)) {
    const parts = node.type === "BlockStatement" ? node.body : [node.init, node.left];
    const declared = parts.flatMap((part) => part?.declarations ?? []).map(({ id }) => id);
    const targets = [...(node.params ?? []), ...declared].flatMap(targetsOf);
    scopes.set(node, new Set(targets.map(({ name }) => name)));
  }
  return scopes.get(node);
}

/** Whether `name` is surely no global at `node`, which `walk` has reached. */
export function isLocal(name, node) {
  for (let outer = node; outer !== undefined; outer = parents.get(outer)) {
    if (namesBoundBy(outer).has(name)) return true;
  }
  return false;
}

const GIVES_NO_VALUE = /^(Empty|Break|Continue)Statement$|Declaration$/;

/** The expressions, one of which is the last that `statement` evaluates as a statement. */
export function finalExpressions(statement) {
  const ofList = (list) => finalExpressions(list.findLast((one) => !GIVES_NO_VALUE.test(one.type)));
  switch (statement?.type) {
    case undefined:
    case "FunctionDeclaration":
    case "ClassDeclaration":
      return [];
    case "ExpressionStatement":
      return [statement.expression];
    case "BlockStatement":
      return ofList(statement.body);
    case "IfStatement":
      return [statement.consequent, statement.alternate].flatMap(finalExpressions);
    case "TryStatement":
      return [statement.block, statement.handler].flatMap(finalExpressions);
    case "SwitchStatement":
      return statement.cases.flatMap(({ consequent }) => ofList(consequent));
    default:
      return finalExpressions(statement.body);
  }
}
