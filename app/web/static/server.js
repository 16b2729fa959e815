// What every page needs of the server. Addresses are relative, since they begin with the secret.
import { byId, element, fill } from "./cards.js";

const [SLOW_MS, RETRY_MS, POLL_MS, PROGRESS_MS, PATIENCE_MS] = [2000, 700, 1000, 300, 8000];
export const option = (value, text = value) => element("option", { value }, `${text}`);
export const button = (id, text, onclick, properties) => element("button", { id, onclick, ...properties }, text);
export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, place) => from + place);

// Each message is text or a node, and gets a line of its own.
export function showNotice(...messages) {
  const lines = messages.filter(Boolean).map((each) => (each instanceof Node ? each : element("p", {}, each)));
  fill(byId("notice"), lines);
  byId("notice").hidden = lines.length === 0;
}

// The reply, or `{ error }`. If it is slow, `onSlow` hears why: a compile, or else `undefined`.
export async function ask(path, body, onSlow, signal) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let waiting = true;
  const explain = async () => {
    const { compiling } = await ask("compiling");
    if (waiting) onSlow(compiling ?? undefined);
  };
  const timer = onSlow && setInterval(explain, SLOW_MS);
  try {
    return await (await fetch(`api/${path}`, { ...(body && post), signal })).json();
  } catch {
    return { error: "The server does not answer. Is fivecrowns play still running?", unanswered: true };
  } finally {
    waiting = false;
    clearInterval(timer);
  }
}

// Repeats a request until the server answers, for as long as it `isWanted`. It must be safe to repeat.
// `onTrouble` hears why the answer is late, and whether a request or its reply was lost.
export async function askUntilAnswered(path, body, onTrouble, isWanted = () => true) {
  // A reply may be lost without any error. Each try waits longer, in case the work is only slow.
  for (let tries = 1; ; tries += 1) {
    const onSlow = (why) => onTrouble(why ?? "Waiting for the server.", false);
    const reply = await ask(path, body, onSlow, AbortSignal.timeout(tries * PATIENCE_MS));
    if (!reply.unanswered || !isWanted()) return reply;
    onTrouble(`${reply.error} Trying again…`, true);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

// Asks for a review, and meanwhile gives `say` a line on how far it has come.
export async function askForReview(path, say) {
  let isWaiting = true;
  const report = async () => {
    const [{ share }, { compiling }] = await Promise.all([ask("progress"), ask("compiling")]);
    if (isWaiting && share < 1) say(compiling ?? `Reviewing the game: ${Math.round(100 * share)}% done.`);
  };
  say("Reviewing the game…");
  const timer = setInterval(report, PROGRESS_MS);
  const reply = await ask(path);
  isWaiting = false;
  clearInterval(timer);
  return reply;
}

// Calls `refresh` about once a second while the page is in sight, so that it follows other browsers.
export function every(refresh) {
  setInterval(() => document.hidden || refresh(), POLL_MS);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
