// URL, after the WHATWG standard, without its rules for Windows drive letters.
import { withCode } from "./errors.js";
import { CUSTOM, inspect } from "./inspect.js";
import { attach, URLSearchParams } from "./url_search_params.js";
import { ESCAPED, parseHost, percentEncode } from "./url_text.js";

// The "special" schemes, with their default ports.
const PORTS = {
  __proto__: null,
  http: "80",
  https: "443",
  ws: "80",
  wss: "443",
  ftp: "21",
  file: "",
};
const SHOWN =
  "href origin protocol username password host hostname port pathname search searchParams hash";

// Below, a URL is {scheme, username, password, host, port, path, query, fragment}. The host, query
// and fragment may be undefined; a function that returns undefined has met invalid input.
const isSpecial = (url) => url.scheme in PORTS;
const isOpaque = (url) => url.host === undefined && !url.path.startsWith("/");
const withSlashes = (url, text) => (isSpecial(url) ? text.replaceAll("\\", "/") : text);
const encodeQuery = (url, query) =>
  percentEncode(query, isSpecial(url) ? ESCAPED.specialQuery : ESCAPED.query);

function normalPath(url, path) {
  if (path === "" && !isSpecial(url)) return "";
  const steps = path.replace(/^\//, "").split("/");
  const kept = [];
  steps.forEach((step, index) => {
    const dots = step.replace(/%2e/gi, ".");
    if (dots === "..") kept.pop();
    if (dots !== "." && dots !== "..") kept.push(percentEncode(step, ESCAPED.path));
    else if (index === steps.length - 1) kept.push("");
  });
  return `/${kept.join("/")}`;
}

function parsePort(url, digits) {
  if (!/^\d*$/.test(digits) || digits > 65535) return undefined;
  const port = digits && String(Number(digits));
  return port === PORTS[url.scheme] ? "" : port;
}

function parseHostAndPort(url, text) {
  const [, name, digits = ""] = /^(\[[^\]]*\]|[^:]*)(?::(.*))?$/s.exec(text);
  const [host, port] = [parseHost(name, isSpecial(url)), parsePort(url, digits)];
  if (host === undefined || port === undefined) return undefined;
  if (url.scheme === "file")
    return port ? undefined : { host: host === "localhost" ? "" : host, port };
  return host === "" && (isSpecial(url) || port) ? undefined : { host, port };
}

/** `text` is what follows the slashes, up to the query. */
function withAuthority(url, text) {
  const [, user = "", place, path] = /^(?:([^/]*)@)?([^/]*)(.*)$/s.exec(text);
  const [name, ...secret] = user.split(":");
  const [username, password] = [name, secret.join(":")].map((s) => percentEncode(s, ESCAPED.user));
  const server = parseHostAndPort(url, place);
  return server && { ...url, ...server, username, password, path: normalPath(url, path) };
}

function withLocation(url, text, base) {
  const empty = { ...url, username: "", password: "", port: "" };
  if (isSpecial(url) && url.scheme !== "file" && (!base || text.startsWith("//"))) {
    return withAuthority(empty, text.replace(/^\/+/, ""));
  }
  if (text.startsWith("//")) return withAuthority(empty, text.slice(2));
  if (!base) {
    if (url.scheme === "file") return { ...empty, host: "", path: normalPath(url, text) };
    const path = text.startsWith("/") ? normalPath(url, text) : percentEncode(text, ESCAPED.opaque);
    return { ...empty, path };
  }
  if (text === "" && url.query === undefined) return { ...base, fragment: url.fragment };
  if (isOpaque(base)) return undefined;
  if (text === "") return { ...base, ...url };
  const folder = text.startsWith("/") ? "" : base.path.slice(0, base.path.lastIndexOf("/") + 1);
  return { ...base, ...url, path: normalPath(url, folder + text) };
}

function parse(input, base) {
  const text = String(input)
    .toWellFormed()
    .replace(/^[\0- ]+|[\0- ]+$|[\t\n\r]/g, "");
  const parts = /^(?:([a-z][a-z\d+.-]*):)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is.exec(text);
  const [, named, location, query, fragment] = parts;
  const url = { scheme: named?.toLowerCase() ?? base?.scheme };
  if (url.scheme === undefined) return undefined;
  url.query = query && encodeQuery(url, query);
  url.fragment = fragment && percentEncode(fragment, ESCAPED.fragment);
  const relative = named === undefined || (isSpecial(url) && url.scheme === base?.scheme);
  return withLocation(url, withSlashes(url, location), relative ? base : undefined);
}

function parseAgainst(input, base) {
  if (base === undefined) return parse(input);
  const parsedBase = parse(base);
  return parsedBase && parse(input, parsedBase);
}

const prefixed = (prefix, text) => (text === undefined ? "" : prefix + text);
const textOf = (value) => String(value).toWellFormed();

export class URL {
  #url;
  #params = new URLSearchParams();

  static canParse(input, base) {
    return parseAgainst(input, base) !== undefined;
  }

  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  constructor(input, base) {
    this.#replace(parseAgainst(input, base), input);
  }

  #replace(url, input) {
    if (!url) throw withCode(new TypeError(`Invalid URL: ${input}`), "ERR_INVALID_URL");
    this.#url = url;
    attach(this.#params, url.query ?? "", (query) => {
      this.#url.query = query || undefined;
    });
  }

  // As the standard has it, a setter does nothing where its part cannot be changed like that.
  #setIfServer(fields) {
    if (this.#url.host && this.#url.scheme !== "file") Object.assign(this.#url, fields);
  }

  get href() {
    const { host, username, password, path, query, fragment } = this.#url;
    const user = username || password ? `${username}${password && `:${password}`}@` : "";
    const authority = host === undefined ? "" : `//${user}${this.host}`;
    return this.protocol + authority + path + prefixed("?", query) + prefixed("#", fragment);
  }

  set href(value) {
    this.#replace(parse(value), value);
  }

  get origin() {
    return PORTS[this.#url.scheme] ? `${this.protocol}//${this.host}` : "null";
  }

  get protocol() {
    return `${this.#url.scheme}:`;
  }

  set protocol(value) {
    const scheme = /^[a-z][a-z\d+.-]*(?=:|$)/.exec(textOf(value).toLowerCase())?.[0];
    if (!scheme || isSpecial({ scheme }) !== isSpecial(this.#url)) return;
    this.#url.scheme = scheme;
    this.#url.port = parsePort(this.#url, this.#url.port);
  }

  get username() {
    return this.#url.username;
  }

  set username(value) {
    this.#setIfServer({ username: percentEncode(textOf(value), ESCAPED.user) });
  }

  get password() {
    return this.#url.password;
  }

  set password(value) {
    this.#setIfServer({ password: percentEncode(textOf(value), ESCAPED.user) });
  }

  get host() {
    return this.hostname + (this.port && `:${this.port}`);
  }

  set host(value) {
    const [place] = textOf(value).split(/[/?#]/, 1);
    const text = /:\d+$/.test(place) ? place : `${place}:${this.port}`;
    if (!isOpaque(this.#url)) Object.assign(this.#url, parseHostAndPort(this.#url, text));
  }

  get hostname() {
    return this.#url.host ?? "";
  }

  set hostname(value) {
    if (!/:\d*$/.test(value)) this.host = value;
  }

  get port() {
    return this.#url.port;
  }

  set port(value) {
    const port = parsePort(this.#url, /^\d+/.exec(value)?.[0] ?? textOf(value));
    if (port !== undefined) this.#setIfServer({ port });
  }

  get pathname() {
    return this.#url.path;
  }

  set pathname(value) {
    if (isOpaque(this.#url)) return;
    this.#url.path = normalPath(this.#url, withSlashes(this.#url, textOf(value)));
  }

  get search() {
    return prefixed("?", this.#url.query || undefined);
  }

  set search(value) {
    const query = encodeQuery(this.#url, textOf(value).replace(/^\?/, ""));
    this.#replace({ ...this.#url, query: value === "" ? undefined : query });
  }

  get searchParams() {
    return this.#params;
  }

  get hash() {
    return prefixed("#", this.#url.fragment || undefined);
  }

  set hash(value) {
    const fragment = percentEncode(textOf(value).replace(/^#/, ""), ESCAPED.fragment);
    this.#url.fragment = value === "" ? undefined : fragment;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  [CUSTOM]() {
    return `URL ${inspect(Object.fromEntries(SHOWN.split(" ").map((name) => [name, this[name]])))}`;
  }
}
