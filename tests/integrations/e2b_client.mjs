// Usage: node e2b_client.mjs FOLDER, where FOLDER has E2B's packages. It prints what it has checked.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { Sandbox } = createRequire(`${process.argv[2]}/`)("@e2b/code-interpreter");

let box = await Sandbox.create({ metadata: { job: "a b" }, timeoutMs: 60_000 });
const listed = await Sandbox.list({ query: { metadata: { job: "a b" } } }).nextItems();
assert.deepEqual(
  listed.map(({ sandboxId }) => sandboxId),
  [box.sandboxId],
);
await box.setTimeout(120_000);

const ran = await box.runCode("x = 41; print('hi'); [x, None]");
assert.deepEqual([ran.logs.stdout.join(""), ran.text], ["hi\n", "[41, None]"]);
assert.equal((await box.runCode("1 / 0")).error.name, "ZeroDivisionError");
const html = "type('T', (), {'_repr_html_': lambda _: '<b>'})()";
assert.equal((await box.runCode(html)).results[0].html, "<b>");
const context = await box.createCodeContext({ language: "python" });
assert.equal((await box.runCode("x", { context })).error.name, "NameError");
console.log("code");

await box.files.write("a/b.txt", "text");
await box.files.write([{ path: "a/c.bin", data: new Uint8Array([0, 255]).buffer }]);
assert.equal(await box.files.read("/home/user/a/b.txt"), "text");
assert.deepEqual(await box.files.read("a/c.bin", { format: "bytes" }), new Uint8Array([0, 255]));
const entries = await box.files.list("a");
assert.deepEqual(
  entries.map(({ name, size }) => [name, size]),
  [
    ["b.txt", 4],
    ["c.bin", 2],
  ],
);
await box.files.remove("a");
assert.equal(await box.files.exists("a"), false);
console.log("files");

assert.equal((await box.commands.run("cat; echo $V", { envs: { V: "1" } })).stdout, "1\n");
await assert.rejects(box.commands.run("exit 3"), { exitCode: 3 });
const reader = await box.commands.run("read line; echo got $line", {
  background: true,
  stdin: true,
});
await box.commands.sendStdin(reader.pid, "it\n");
assert.equal((await reader.wait()).stdout, "got it\n");
let shown = "";
const onData = (bytes) => {
  shown += Buffer.from(bytes);
};
const terminal = await box.pty.create({ rows: 30, cols: 90, onData });
await box.pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
await terminal.wait();
assert.match(shown, /30 90/);
await assert.rejects(box.files.watchDir(".", onData), /Stockade does not support/);
console.log("commands");

await box.pause();
assert.equal((await box.getInfo()).state, "paused");
box = await Sandbox.connect(box.sandboxId);
assert.equal((await box.runCode("x + 1")).text, "42");
await box.kill();
assert.equal(await box.isRunning(), false);
console.log("lifetime");
