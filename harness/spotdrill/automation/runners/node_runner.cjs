// Runs one Node handler on the harness's clock: one execution environment, with JSON messages on descriptor 3.
// Reading that line blocks the whole process, much as Lambda freezes it between invocations.
"use strict";
const fs = require("node:fs");
const http = require("node:http");
const https = require("node:https");
const net = require("node:net");
const path = require("node:path");
const timers = require("node:timers");
const timerPromises = require("node:timers/promises");
const { createRequire, syncBuiltinESMExports } = require("node:module");
const { pathToFileURL, urlToHttpOptions } = require("node:url");
const { promisify } = require("node:util");

const real = { Date, setTimeout, clearTimeout, now: performance.now.bind(performance) };
const clock = { date: Date.now(), flows: true, toldAt: real.now(), skipped: 0 };
const pending = new Set();
let cpuAt = process.cpuUsage();
let settle = null; // ends the invocation that is under way
let request;

const now = () => clock.date + (clock.flows ? real.now() - clock.toldAt : 0);
const steadyNow = () => real.now() + clock.skipped;

function ask(message) {
  const { user, system } = process.cpuUsage(cpuAt);
  fs.writeFileSync(3, JSON.stringify({ ...message, cpu: (user + system) / 1e6 }) + "\n");
  const [askedAt, date, chunks] = [real.now(), now(), []];
  while (chunks.at(-1)?.at(-1) !== 10) {
    const chunk = Buffer.allocUnsafe(65536);
    const size = fs.readSync(3, chunk);
    if (!size) process.exit(0);
    chunks.push(chunk.subarray(0, size));
  }
  const reply = JSON.parse(Buffer.concat(chunks));
  Object.assign(clock, { date: reply.now * 1000, flows: reply.flows, toldAt: real.now() });
  clock.skipped += Math.max(0, clock.date - date - (clock.toldAt - askedAt));
  cpuAt = process.cpuUsage();
  return reply;
}

// It runs in real time while there is I/O to wait for. Once there is none, the harness skips to the first that is due.
class Timer {
  constructor(callback, delay, args, repeats) {
    Object.assign(this, { callback, delay: Math.max(Number(delay) || 1, 1), args, repeats, holds: true });
    this.refresh();
  }
  refresh() {
    this.close();
    this.dueDate = now() + this.delay;
    this.backing = real.setTimeout(() => this.fire(), this.delay).unref();
    pending.add(this);
    return this;
  }
  fire() {
    this.repeats ? this.refresh() : this.close();
    this.callback(...this.args);
  }
  close() {
    real.clearTimeout(this.backing);
    pending.delete(this);
    return this;
  }
  ref() { return Object.assign(this, { holds: true }); }
  unref() { return Object.assign(this, { holds: false }); }
  hasRef() { return this.holds; }
}

function tieToTheClock() {
  globalThis.Date = new Proxy(real.Date, {
    construct: (target, args, kind) => Reflect.construct(target, args.length ? args : [now()], kind),
    apply: () => new Date().toString(),
  });
  real.Date.now = () => Math.floor(now());
  performance.now = steadyNow;
  const clear = (timer) => (timer instanceof Timer ? timer.close() : real.clearTimeout(timer));
  const ours = {
    setTimeout: (callback, delay, ...args) => new Timer(callback, delay, args, false),
    setInterval: (callback, delay, ...args) => new Timer(callback, delay, args, true),
    clearTimeout: clear,
    clearInterval: clear,
  };
  timerPromises.setTimeout = (delay, value, { signal, ref = true } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const timer = Object.assign(new Timer(resolve, delay, [value], false), { holds: ref });
      signal?.addEventListener("abort", () => (timer.close(), reject(signal.reason)), { once: true });
    });
  ours.setTimeout[promisify.custom] = timerPromises.setTimeout;
  Object.assign(globalThis, ours);
  Object.assign(timers, ours);
  syncBuiltinESMExports();
}

// Behind a fence every name leads to `front`, the gateway, and this only explains the other refusals.
function closeTheNetwork({ port: onlyPort, front }) {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...args) {
    const [first, second] = Array.isArray(args[0]) ? args[0] : args;
    const { host, port } = typeof first === "object" ? first : { port: first, host: second };
    const name = typeof host === "string" ? host : "localhost";
    const isLocal = ["127.0.0.1", "localhost"].includes(name);
    if (isLocal ? Number(port) === onlyPort : front && !net.isIP(name)) return connect.apply(this, args);
    const isAws = /\.(amazonaws\.com|api\.aws)$/.test(name);
    const remedy = isAws ? "Give its client AWS_ENDPOINT_URL" : "Use ${webhook.url}, or `network: open`";
    this.connecting = true;
    process.nextTick(() => this.destroy(new Error(`spotdrill keeps handlers from ${name}:${port}. ${remedy}`)));
    return this;
  };
}

// A real chat webhook is HTTPS, so handlers often name that module outright. The stand-in is plain HTTP.
function reachTheWebhookWithoutTls() {
  const secure = https.request;
  https.request = (...args) => {
    const parts = args.filter((it) => typeof it !== "function");
    const given = parts.map((it) => (typeof it === "string" || it instanceof URL ? urlToHttpOptions(new URL(it)) : it));
    const { hostname, host, path, method, headers } = Object.assign({}, ...given);
    if (!String(hostname ?? host).startsWith("127.0.0.1") || !path?.startsWith("/webhook")) return secure(...args);
    return http.request(process.env.AWS_ENDPOINT_URL + path, { method, headers }, args.find((it) => typeof it === "function"));
  };
  syncBuiltinESMExports();
}

function failure(outcome, error) {
  console.error(error);
  const own = String(error?.stack).split("\n").find((it) => it.includes(process.cwd()) && !/node_modules|node_runner/.test(it));
  const where = own?.split(process.cwd() + path.sep)[1]?.match(/^.*?:\d+/)?.[0] ?? "";
  const cause = error?.cause?.message ? ` (${error.cause.message})` : "";
  return { outcome, type: String(error?.name ?? typeof error), message: `${error?.message ?? error}${cause}`, where };
}

async function load() {
  const [, stem, names] = process.env._HANDLER.match(/^((?:.*\/)?[^.]*)\.(.*)$/);
  const file = [".js", ".mjs", ".cjs"].map((it) => path.resolve(stem + it)).find(fs.existsSync);
  const exported = await import(pathToFileURL(file));
  const pick = (from) => names.split(".").reduce((found, name) => found?.[name], from);
  const handler = pick(exported) ?? pick(createRequire(file).cache[file]?.exports);
  if (typeof handler !== "function") throw new Error(`${process.env._HANDLER} is undefined or not exported`);
  return handler;
}

function invoke(handler) {
  const deadline = now() + request.timeout * 1000;
  const finish = settle;
  const done = (error, result) => {
    try {
      finish(error ? failure("raised", error) : { outcome: "returned", result: JSON.parse(JSON.stringify(result) ?? "null") });
    } catch (unserializable) {
      finish(failure("raised", unserializable));
    }
  };
  const context = {
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    functionVersion: "$LATEST",
    invokedFunctionArn: request.arn,
    memoryLimitInMB: "128",
    awsRequestId: request.id,
    logGroupName: process.env.AWS_LAMBDA_LOG_GROUP_NAME,
    logStreamName: "spotdrill",
    callbackWaitsForEmptyEventLoop: true,
    getRemainingTimeInMillis: () => Math.max(0, Math.floor(deadline - now())),
    done,
    succeed: (result) => done(null, result),
    fail: (error) => done(error ?? "handled"),
  };
  try {
    const result = handler(request.event, context, done);
    finish.isPromised = typeof result?.then === "function";
    if (finish.isPromised) result.then(context.succeed, context.fail);
  } catch (error) {
    context.fail(error);
  }
}

process.on("beforeExit", () => {
  const timer = [...pending].filter((it) => it.holds).sort((a, b) => a.dueDate - b.dueDate)[0];
  if (timer) {
    ask({ sleep: Math.max(timer.dueDate - now(), 0) / 1000 });
    setImmediate(() => pending.has(timer) && timer.fire());
  } else if (settle.isPromised) {
    setImmediate(settle, { outcome: "crashed", type: "Runtime.NodeJsExit", message: "its promise can never settle" });
  } else {
    setImmediate(settle, { outcome: "returned", result: null });
  }
});
process.on("uncaughtException", (error) => settle(failure("crashed", error)));

async function main() {
  request = ask({ ready: true });
  tieToTheClock();
  reachTheWebhookWithoutTls();
  if (request.guard) closeTheNetwork(request.guard);
  let handler;
  for (;;) {
    const reply = await new Promise((resolve) => {
      const finish = (settle = Object.assign(resolve, { isPromised: true }));
      (handler ? Promise.resolve(handler) : load()).then(
        (loaded) => {
          handler = loaded;
          cpuAt = process.cpuUsage(); // Lambda does not count the import against the timeout
          invoke(handler);
        },
        (error) => finish(failure("unloadable", error)),
      );
    });
    request = ask(reply);
  }
}

main();
