// Request and Response. A body is held whole, as there are no web streams.
import { checkOptions, invalidArgument } from "../errors.js";
import { CUSTOM, inspect } from "../inspect.js";
import { bytesOf, encodeUtf8, TextDecoder } from "../text.js";
import { URL } from "../url.js";
import { URLSearchParams } from "../url_search_params.js";
import { AbortController, AbortSignal } from "./abort.js";
import { Headers, isToken } from "./headers.js";

export const REDIRECTS = [301, 302, 303, 307, 308];
const BODILESS = [204, 205, 304];
// Beside `redirect`, only what holds anyway where there is no cache, cookie jar or page.
const CHOICES = {
  cache: ["default", "no-store", "no-cache", "reload"],
  credentials: ["omit", "same-origin", "include"],
  duplex: ["half"],
  mode: ["cors"],
  redirect: ["follow", "manual", "error"],
};
const OPTIONS = ["method", "headers", "body", "signal", ...Object.keys(CHOICES)];

function lacking(what) {
  throw new TypeError(`This sandbox has no ${what}: use text(), json(), bytes() or arrayBuffer()`);
}

/** Returns the bytes, and the content type that they imply. */
function encodeBody(body) {
  if (body === null || body === undefined) return [null];
  if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) return [bytesOf(body).slice()];
  if (body[Symbol.asyncIterator]) {
    throw invalidArgument("body", "a string, bytes or URLSearchParams in this sandbox");
  }
  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  return [encodeUtf8(String(body)), `${type};charset=UTF-8`];
}

/** Gives a message's bytes, or null, and uses them up. */
export let takeBody;
let peekBody;
let adoptBody;

class Message {
  #headers;
  #bytes;
  #used = false;

  constructor(headers, body) {
    const [bytes, type] = encodeBody(body);
    this.#headers = new Headers(headers);
    this.#bytes = bytes;
    if (type && !this.#headers.has("content-type")) this.#headers.set("content-type", type);
  }

  static {
    peekBody = (message) => {
      if (message.#used) throw new TypeError("Body is unusable: Body has already been read");
      return message.#bytes;
    };
    takeBody = (message) => {
      const bytes = peekBody(message);
      message.#used = bytes !== null;
      message.#bytes = null;
      return bytes;
    };
    adoptBody = (message, bytes) => {
      message.#bytes = bytes;
    };
  }

  get headers() {
    return this.#headers;
  }

  get bodyUsed() {
    return this.#used;
  }

  get body() {
    return this.#bytes === null && !this.#used ? null : lacking("web streams");
  }

  async bytes() {
    return takeBody(this) ?? new Uint8Array();
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async blob() {
    lacking("Blob");
  }

  async formData() {
    lacking("FormData");
  }
}

function checkRequestOptions(options) {
  checkOptions("fetch", options, OPTIONS);
  for (const [name, choices] of Object.entries(CHOICES)) {
    if (options[name] === undefined || choices.includes(options[name])) continue;
    const given = `${name}: ${inspect(options[name])}`;
    throw new TypeError(`fetch does not support ${given}. Supported: ${choices.join(", ")}`);
  }
  if (options.signal && !(options.signal instanceof AbortSignal)) {
    throw invalidArgument("signal", "an AbortSignal");
  }
}

export function parseUrl(text, base) {
  if (!URL.canParse(text, base)) throw new TypeError(`Failed to parse URL from ${text}`);
  const url = new URL(text, base);
  if (url.username !== "" || url.password !== "") {
    throw new TypeError("A URL cannot include credentials: use an Authorization header");
  }
  return url;
}

function parseMethod(method) {
  if (!isToken(method) || /^(connect|trace|track)$/i.test(method)) {
    throw new TypeError(`${inspect(method)} is not a method that fetch can use`);
  }
  return /^(delete|get|head|options|post|put)$/i.test(method) ? method.toUpperCase() : method;
}

function fix(message, fields) {
  for (const [name, value] of Object.entries(fields)) {
    Object.defineProperty(message, name, { value, configurable: true });
  }
  return message;
}

const show = (kind, message, names) =>
  `${kind} ${inspect(Object.fromEntries(names.map((name) => [name, message[name]])))}`;

export class Request extends Message {
  constructor(input, init) {
    const options = init ?? {};
    checkRequestOptions(options);
    const base = input instanceof Request ? input : undefined;
    super(options.headers ?? base?.headers, options.body);
    if (base) adoptBody(this, peekBody(this) ?? takeBody(base));
    fix(this, {
      url: base?.url ?? parseUrl(String(input)).href,
      method: parseMethod(String(options.method ?? base?.method ?? "GET")),
      redirect: options.redirect ?? base?.redirect ?? "follow",
      signal: options.signal ?? base?.signal ?? new AbortController().signal,
    });
    if (peekBody(this) !== null && ["GET", "HEAD"].includes(this.method)) {
      throw new TypeError("Request with GET/HEAD method cannot have body");
    }
  }

  clone() {
    return new Request(this, { body: peekBody(this) });
  }

  [CUSTOM]() {
    return show("Request", this, ["method", "url", "headers", "redirect"]);
  }
}

export class Response extends Message {
  constructor(body, init) {
    const { status = 200, statusText = "", headers } = init ?? {};
    checkOptions("Response", init, ["status", "statusText", "headers"]);
    if (!(status >= 200 && status <= 599)) throw new RangeError("A status must be 200 to 599");
    super(headers, body);
    if (peekBody(this) !== null && BODILESS.includes(status)) {
      throw new TypeError(`A response with the status ${status} cannot have a body`);
    }
    fix(this, { status: Number(status), statusText, type: "default", url: "", redirected: false });
  }

  static json(value, init) {
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  static redirect(url, status = 302) {
    if (!REDIRECTS.includes(status)) throw new RangeError(`${status} is no redirect's status`);
    return new Response(null, { status, headers: { location: parseUrl(String(url)).href } });
  }

  static error() {
    return fix(new Response(), { status: 0, type: "error" });
  }

  get ok() {
    return this.status >= 200 && this.status < 300;
  }

  clone() {
    const { status, statusText, type, url, redirected, headers } = this;
    const fields = { status, statusText, type, url, redirected };
    return fix(new Response(peekBody(this), { headers }), fields);
  }

  [CUSTOM]() {
    const names = ["status", "statusText", "headers", "bodyUsed", "ok", "redirected", "url"];
    return show("Response", this, names);
  }
}

/** A server's reply, whose bytes need no copy. */
export function received({ status, reason, headers }, bytes, url, redirected) {
  const response = new Response(null, { headers });
  if (!BODILESS.includes(status)) adoptBody(response, bytes);
  return fix(response, { status, statusText: reason, type: "basic", url, redirected });
}
