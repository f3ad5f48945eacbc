// `fetch`. The supervisor makes each exchange, and judges each hop of a redirect anew.

import { startCall } from "../calls.js";
import { Denied, raisedAt } from "../errors.js";
import { native } from "../native.js";
import { AbortController, AbortSignal } from "./abort.js";
import { Headers } from "./headers.js";
import { parseUrl, REDIRECTS, Request, Response, received, takeBody } from "./messages.js";

const MAX_REDIRECTS = 20;
const DEFAULT_HEADERS = { accept: "*/*", "user-agent": "stockade" };
const ORIGIN_HEADERS = ["authorization", "cookie", "host", "proxy-authorization"];
const BODY_HEADERS = ["encoding", "language", "length", "location", "type"];

const failed = (reason) => new TypeError(`fetch failed: ${reason}`);
/** Each of a header's characters is a byte, which a URL's parser would encode again. */
const escapeBytes = (text) =>
  text.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);

/** Resolves to the head and the body of Fetched. */
function exchange({ method, url, headers, body }, signal, site) {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const fail = (error) => reject(raisedAt(error, site));
    if (url.protocol !== "http:" && url.protocol !== "https:") {
      return fail(failed(`this sandbox fetches http: and https: URLs, not ${url.protocol}`));
    }
    const head = JSON.stringify({ method, url: url.href, headers: [...headers] });
    const abandon = startCall({
      send: (id) => native.sendFetch(id, head, body ?? new Uint8Array()),
      tooLarge: () => fail(failed("the request exceeds 64 MiB")),
      accept(json, bytes) {
        signal.removeEventListener("abort", onAbort);
        const reply = JSON.parse(json);
        if (reply.denied !== undefined) fail(new Denied(reply.denied));
        else if (reply.error !== undefined) fail(failed(reply.error));
        else resolve([reply, bytes]);
      },
    });
    function onAbort() {
      abandon();
      reject(signal.reason);
    }
    signal.addEventListener("abort", onAbort);
  });
}

function redirect(hop, status, location) {
  const url = parseUrl(location, hop.url.href);
  if (url.origin !== hop.url.origin) {
    for (const name of ORIGIN_HEADERS) hop.headers.delete(name);
  }
  hop.url = url;
  if (status === 303 ? hop.method !== "HEAD" : status < 303 && hop.method === "POST") {
    Object.assign(hop, { method: "GET", body: null });
    for (const name of BODY_HEADERS) hop.headers.delete(`content-${name}`);
  }
}

async function fetch(input, init) {
  const site = new Error();
  const request = new Request(input, init);
  const { method, headers } = request;
  for (const [name, value] of Object.entries(DEFAULT_HEADERS)) {
    if (!headers.has(name)) headers.set(name, value);
  }
  const hop = { method, url: parseUrl(request.url), headers, body: takeBody(request) };
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    hop.url.hash = "";
    const [reply, bytes] = await exchange(hop, request.signal, site);
    const response = received(reply, bytes, hop.url.href, count > 0);
    if (!REDIRECTS.includes(reply.status) || request.redirect === "manual") return response;
    if (request.redirect === "error") throw raisedAt(failed("unexpected redirect"), site);
    if (!response.headers.has("location")) return response;
    redirect(hop, reply.status, escapeBytes(response.headers.get("location")));
  }
  throw raisedAt(failed(`more than ${MAX_REDIRECTS} redirects`), site);
}

export const fetchGlobals = { AbortController, AbortSignal, fetch, Headers, Request, Response };
