// Talks to the server: tells its answers from a proxy's, asks what it wants confirmed, and makes a change only once.
import { stored } from "./storage.js";

// Motorwatch may be served under a sub-path. This file is in its folder `static`.
const ROOT = new URL("..", import.meta.url).pathname.slice(0, -1);
const JSON_TYPE = "application/json";
// A link may die without a word, and a form would then stay busy.
const PATIENCE_MS = 60_000;
const FILE_PATIENCE_MS = 300_000; // The time to send it is added.
const SLOWEST_BYTES_PER_MS = 20;
const unanswered = stored("unanswered");
const lastBodies = new Map(); // These may hold secrets, so they are not stored.
const announce = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));

export const address = (path) => (path.startsWith("/") ? ROOT + path : path);
export const parsed = async (answer) => new DOMParser().parseFromString(await answer.text(), "text/html");

// Why something was not done. Each of `errors` has a `field`, by name or as an element, and a `sentence`.
export class Refusal extends Error {
  constructor(sentence, errors = []) {
    super(sentence);
    this.errors = errors;
  }
}

export const refusalAt = (field, sentence) => new Refusal(sentence, [{ field, sentence }]);

// The person was asked, and said no.
export class Declined extends Error {}

// Motorwatch itself did not answer, so a change may have been made or not.
export class NoAnswer extends Error {}

// A change that got no answer is sent with the same key the next time, and the server then repeats its answer.
// Another change in between may have undone it, and it is then meant anew. Only a comment cannot be undone.
function keyOf(change, body) {
  for (const other of unanswered.names()) if (other !== change && !other.endsWith("/comments")) unanswered.remove(other);
  const isAgain = unanswered.get(change) && (lastBodies.get(change) ?? body) === body;
  const fresh = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
  if (!isAgain) unanswered.set(change, fresh.join(""));
  lastBodies.set(change, body);
  return unanswered.get(change);
}

function patienceFor(body) {
  const file = body instanceof FormData ? body.get("file") : body;
  return file instanceof Blob ? FILE_PATIENCE_MS + Math.ceil(file.size / SLOWEST_BYTES_PER_MS) : PATIENCE_MS;
}

// The body is read here, so that a link that drops in the middle of it counts as no answer.
// A proxy's redirect is not followed: a save would arrive as a GET, and its answer would pass for success.
async function ownAnswer(url, { patienceMs, ...options }) {
  const isChange = "Idempotency-Key" in options.headers;
  const signal = AbortSignal.any([AbortSignal.timeout(patienceMs ?? patienceFor(options.body)), options.signal].filter(Boolean));
  const answer = await fetch(address(url), { ...options, signal, redirect: "manual" }).catch(() => null);
  const isOwn = answer?.headers.has("X-Motorwatch") || answer?.headers.get("Content-Type") === "application/problem+json";
  if (isOwn && (await answer.clone().arrayBuffer().catch(() => null))) return answer;
  options.signal?.throwIfAborted();
  if (answer?.type === "opaqueredirect") throw new NoAnswer("A proxy in front of Motorwatch has answered in its place, as it may to have you sign in. Reload the page, and try again.");
  if (answer?.status === 413) throw refusalAt("file", "This is too large for the proxy in front of Motorwatch. Send less, or ask its admin to allow more.");
  throw new NoAnswer(
    isChange || url.includes("preview=false") // An import is safe to repeat.
      ? "Motorwatch cannot be reached, so it is not known whether this was saved. Try again: it will not be done twice."
      : "Motorwatch cannot be reached. Try again in a moment.",
  );
}

function confirmed(url, options, answers) {
  const [path, query] = url.split("?");
  const parameters = new URLSearchParams(query);
  const sent = options.headers["Content-Type"] === JSON_TYPE && options.body ? JSON.parse(options.body) : null;
  for (const [name, value] of Object.entries(answers)) {
    parameters.set(name, value);
    if (sent && name in sent) sent[name] = value;
  }
  return [`${path}?${parameters}`, sent ? { ...options, body: JSON.stringify(sent) } : options];
}

async function accepted(url, options) {
  const answer = await ownAnswer(url, options);
  if (answer.ok) return answer;
  const problem = await answer.json().catch(() => ({ sentence: "Something went wrong in Motorwatch. Its log says what." }));
  if (answer.status === 401) {
    announce("signedout");
    throw new Refusal("Your session has ended. Sign in, and try again.");
  }
  if (!problem.confirm) throw new Refusal(problem.sentence ?? problem.detail, problem.errors);
  const waits = [];
  announce("asking", { waitFor: (promise) => waits.push(promise) });
  await Promise.allSettled(waits);
  if (!confirm(problem.detail)) throw new Declined();
  return accepted(...confirmed(url, options, problem.confirm));
}

// The `options` are those of `fetch`, and `patienceMs`.
export async function request(method, url, body, type = JSON_TYPE, options = {}) {
  // A page stays in its units when another tab switches them. Else a typed number would change its meaning.
  const headers = { "X-Requested-With": "motorwatch", "X-Units": document.body.dataset.units };
  if (!(body instanceof FormData)) headers["Content-Type"] = type;
  const change = method !== "GET" && url.startsWith("/api/") && type === JSON_TYPE && `${method} ${url.split("?")[0]}`;
  if (change) headers["Idempotency-Key"] = keyOf(change, body);
  const answer = await accepted(url, { method, body, headers, ...options });
  announce("answered");
  if (change) unanswered.remove(change);
  return answer;
}
