// All that comes from the server may be a guest's, so it only ever becomes the text of an element.

const POINTS = 60;
const MAX_SANDBOXES = 100;
// A row that has just appeared or moved cannot be clicked, so that no click lands on the wrong call.
const SETTLE_MS = 700;
const OWN_FIELDS = new Set(["version", "seq", "time", "sandbox", "event", "prev", "usage"]);
const PROBLEMS = new Set(["denied", "kill", "anomaly"]);

const byId = (id) => document.getElementById(id);
const histories = new Map();
let notice = "";

/** Spells out what cannot be seen, or could reorder what can. */
const plain = (text) =>
  String(text ?? "").replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (letter) =>
    letter === "\n" ? " ↵ " : `\\u{${letter.codePointAt(0).toString(16)}}`,
  );

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const cell = (text, className = "") => element("td", className, plain(text));
const clock = (time) => cell(new Date(time).toLocaleTimeString(), "faint");

async function ask(path, method = "GET", body = undefined) {
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await fetch(path, { method, headers, body: JSON.stringify(body) });
  if (reply.status === 204) return null;
  const answer = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(answer.error.message), { status: reply.status });
  return answer;
}

function button(label, className, act) {
  const made = element("button", className, label);
  made.addEventListener("click", async () => {
    notice = "";
    await act().catch((error) => {
      notice = `${label}: ${error.message}`;
    });
    await refresh();
  });
  return made;
}

/** Keeps the rows that are there, so that a refresh takes no focus, selection or click away. */
function showRows(body, items, keyOf, make, update = () => {}) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  for (const row of [...body.rows]) if (!wanted.has(row.dataset.key)) row.remove();
  const old = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  for (const [index, [key, item]] of [...wanted].entries()) {
    const row = old.get(key) ?? element("tr", "", ...make(item));
    row.dataset.key = key;
    if (body.rows[index] !== row) body.insertBefore(row, body.rows[index] ?? null);
    update(row, item);
  }
}

function showApprovals({ approvals, can_decide: canDecide }) {
  byId("approvals-count").textContent = approvals.length || "";
  const make = ({ since, tenant, sandbox, call, text }) => {
    const decide = (approved) => () => ask(`v1/approvals/${sandbox}/${call}`, "POST", { approved });
    const choices = canDecide
      ? [button("Approve", "good", decide(true)), button("Deny", "bad", decide(false))]
      : ["Waits for the operator"];
    return [
      clock(since),
      cell(tenant),
      cell(sandbox, "mono"),
      cell(text, "text"),
      element("td", "", ...choices),
    ];
  };
  const body = byId("approvals");
  showRows(body, approvals, ({ sandbox, call }) => `${sandbox}/${call}`, make);
  for (const row of body.rows) {
    const approve = row.querySelector("button");
    if (!approve || row.dataset.top === String(row.offsetTop)) continue;
    row.dataset.top = row.offsetTop;
    approve.disabled = true;
    setTimeout(() => approve.removeAttribute("disabled"), SETTLE_MS);
  }
}

function plot(values, least, describe) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, line] = [make("svg"), make("polyline")];
  const top = Math.max(least, ...values);
  const width = Math.max(values.length - 1, 5);
  const start = width + 1 - values.length;
  line.setAttribute(
    "points",
    values.map((value, at) => `${start + at},${100 - (value / top) * 96}`).join(" "),
  );
  svg.setAttribute("viewBox", `0 0 ${width} 104`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.append(line);
  return element("td", "", svg, values.length ? describe(values.at(-1)) : "–");
}

/** The figures only grow, so the plots show how fast. One that the tier lacks stays empty. */
function remember({ id, figures }) {
  const history = histories.get(id) ?? { cpu: [], memory: [], calls: [] };
  histories.set(id, history);
  const seconds = (performance.now() - history.at) / 1000;
  if (seconds < 0.5) return;
  const add = (values, value) => {
    if (Number.isFinite(value)) values.push(Math.max(0, value));
    if (values.length > POINTS) values.shift();
  };
  const rate = (name) => (figures[name]?.value - history.figures?.[name]?.value) / seconds;
  add(history.cpu, rate("cpu_ms") / 10);
  add(history.calls, rate("syscalls"));
  add(history.memory, figures.memory_bytes?.value / 2 ** 20);
  Object.assign(history, { figures, at: performance.now() });
}

function showSandboxes({ sandboxes }) {
  const open = new Set(sandboxes.map(({ id }) => id));
  for (const id of histories.keys()) if (!open.has(id)) histories.delete(id);
  sandboxes.forEach(remember);
  // If there is no room for all, those that work come first.
  const kept = new Set(
    sandboxes
      .toSorted((one, other) => (one.state === "idle") - (other.state === "idle"))
      .slice(0, MAX_SANDBOXES),
  );
  byId("sandboxes-count").textContent =
    kept.size < sandboxes.length ? `${kept.size} of ${sandboxes.length}` : sandboxes.length || "";
  const make = ({ id, tenant, protocol }) => {
    const kill = async () => {
      if (confirm(`Kill the sandbox ${id}? Its variables and files are lost.`))
        await ask(`v1/sandboxes/${id}/kill`, "POST");
    };
    const changing = Array.from({ length: 6 }, () => cell(""));
    return [
      cell(id, "mono"),
      cell(`${tenant} · ${protocol}`),
      ...changing,
      element("td", "", button("Kill", "bad", kill)),
    ];
  };
  const update = (row, { id, tier, state, code }) => {
    const { cpu, memory, calls } = histories.get(id);
    const cells = [
      cell(tier),
      cell(state, { running: "good", killed: "bad" }[state] ?? "faint"),
      plot(cpu, 100, (value) => `${value.toFixed(0)}%`),
      plot(memory, 16, (value) => `${value.toFixed(0)} MiB`),
      plot(calls, 100, (value) => `${Math.round(value).toLocaleString()}/s`),
      cell(code, "text"),
    ];
    for (const [at, made] of cells.entries()) row.cells[2 + at].replaceWith(made);
    row.querySelector("button").disabled = state === "killed";
  };
  showRows(
    byId("sandboxes"),
    sandboxes.filter((one) => kept.has(one)),
    ({ id }) => id,
    make,
    update,
  );
}

function details(record) {
  const show = ([name, value]) => {
    const text = JSON.stringify(value);
    return `${name}=${text.length > 400 ? `${text.slice(0, 400)}…` : text}`;
  };
  const isTold = ([name, value]) => !OWN_FIELDS.has(name) && value !== null && value !== false;
  const took = record.usage ? [["wall_ms", record.usage.wall_ms]] : [];
  return [...Object.entries(record).filter(isTold), ...took].map(show).join(" ");
}

function showEvents({ events }) {
  const make = ({ tenant, record }) => {
    const failed =
      PROBLEMS.has(record.event) || (record.event === "run.end" && record.status !== "ok");
    return [
      clock(record.time),
      cell(tenant),
      cell(record.sandbox, "mono"),
      cell(record.event, failed ? "bad" : ""),
      cell(details(record), "text"),
    ];
  };
  showRows(byId("events"), events, ({ record }) => `${record.sandbox}/${record.seq}`, make);
}

async function refresh() {
  const paths = [
    "v1/approvals",
    "v1/sandboxes",
    `v1/events${byId("problems").checked ? "?only=problems" : ""}`,
  ];
  try {
    const [approvals, sandboxes, events] = await Promise.all(paths.map((path) => ask(path)));
    byId("login").hidden = true;
    document.querySelector("main").hidden = false;
    showApprovals(approvals);
    showSandboxes(sandboxes);
    showEvents(events);
    byId("status").textContent = plain(notice);
  } catch (error) {
    const lacksKey = error.status === 401;
    if (lacksKey) {
      byId("login").hidden = false;
      document.querySelector("main").hidden = true;
    }
    const why = error.status
      ? error.message
      : "The server cannot be reached: this page is out of date.";
    byId("status").textContent = lacksKey && !sessionStorage.getItem("key") ? "" : plain(why);
  }
}

/** A fragment reaches no server, and does not stay in the address bar. */
function takeKeyFromAddress() {
  if (!location.hash.startsWith("#key=")) return;
  sessionStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname);
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.replace(/[^!-~]/g, ""));
  refresh();
});
byId("problems").addEventListener("change", refresh);
addEventListener("hashchange", takeKeyFromAddress);
takeKeyFromAddress();
for (;;) {
  if (byId("login").hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
