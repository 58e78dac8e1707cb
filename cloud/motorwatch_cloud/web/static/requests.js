// Talks to the server: tells its answers from a proxy's, asks what it wants confirmed, and makes a change only once.
import { stored } from "./storage.js";

// Motorwatch may be served under a sub-path. This file is in its folder `static`.
const ROOT = new URL("..", import.meta.url).pathname.slice(0, -1);
const JSON_TYPE = "application/json";
const CHANGE_PATIENCE_MS = 60000; // A link may die without a word, and the form would stay busy.
const unanswered = stored("unanswered");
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
function keyOf(change) {
  const fresh = crypto.getRandomValues(new Uint8Array(16));
  const key = unanswered.get(change) ?? [...fresh].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  unanswered.set(change, key);
  return key;
}

// Only a POST with a body adds something. Any other change may be meant anew once a later one has been made.
function forgetKeys(change) {
  for (const other of unanswered.names()) if (other === change || !other.startsWith("add ")) unanswered.remove(other);
}

// The body is read here, so that a link that drops in the middle of it counts as no answer.
async function ownAnswer(url, options) {
  const isChange = "Idempotency-Key" in options.headers;
  const signal = isChange ? AbortSignal.timeout(CHANGE_PATIENCE_MS) : undefined;
  const answer = await fetch(address(url), { signal, ...options }).catch(() => null);
  const isOwn = answer?.headers.has("X-Motorwatch") || answer?.headers.get("Content-Type") === "application/problem+json";
  if (isOwn && (await answer.clone().arrayBuffer().catch(() => null))) return answer;
  options.signal?.throwIfAborted();
  if (answer?.status === 413) throw refusalAt("file", "This is too large for the proxy in front of Motorwatch. Send less, or ask its admin to allow more.");
  throw new NoAnswer(
    isChange || url.includes("preview=false") // An import is safe to repeat.
      ? "Motorwatch cannot be reached, so it is not known whether this was saved. Try again: it will not be done twice."
      : "Motorwatch cannot be reached. Try again in a moment.",
  );
}

function confirmed(url, body, type, answers) {
  const [path, query] = url.split("?");
  const parameters = new URLSearchParams(query);
  const sent = type === JSON_TYPE && typeof body === "string" ? JSON.parse(body) : null;
  for (const [name, value] of Object.entries(answers)) {
    parameters.set(name, value);
    if (sent && name in sent) sent[name] = value;
  }
  return [`${path}?${parameters}`, sent ? JSON.stringify(sent) : body];
}

export async function request(method, url, body, type = JSON_TYPE, options = {}) {
  const headers = { "X-Requested-With": "motorwatch", ...(body instanceof FormData ? {} : { "Content-Type": type }) };
  const isChange = method !== "GET" && url.startsWith("/api/") && type === JSON_TYPE;
  const change = isChange && `${method === "POST" && body?.length > 2 ? "add" : method} ${url.split("?")[0]}`;
  if (change) headers["Idempotency-Key"] = keyOf(change);
  const answer = await ownAnswer(url, { method, body, headers, ...options });
  if (answer.ok) {
    announce("answered");
    if (change) forgetKeys(change);
    return answer;
  }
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
  return request(method, ...confirmed(url, body, type, problem.confirm), type, options);
}
