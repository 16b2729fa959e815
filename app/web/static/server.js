// What every page needs of the server. Addresses are relative, since they begin with the secret.
import { byId, element, fill } from "./cards.js";

const SLOW_MS = 2000;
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
export async function ask(path, body, onSlow) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let waiting = true;
  const explain = async () => {
    const { compiling } = await ask("compiling");
    if (waiting) onSlow(compiling ?? undefined);
  };
  const timer = onSlow && setInterval(explain, SLOW_MS);
  try {
    return await (await fetch(`api/${path}`, body && post)).json();
  } catch {
    return { error: "The server does not answer. Is fivecrowns play still running?", unanswered: true };
  } finally {
    waiting = false;
    clearInterval(timer);
  }
}
