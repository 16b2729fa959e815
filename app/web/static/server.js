// What every page needs of the server.
import { byId, element } from "./cards.js";

const SLOW_MS = 2000;
export const TITLES = {
  "five-crowns": "Five Crowns",
  "three-thirteen": "Three Thirteen",
  "three-thirteen-classic": "Classic Three Thirteen",
};
export const option = (value, text = value) => element("option", { value }, `${text}`);

export function showNotice(...messages) {
  const text = messages.filter(Boolean).join(" ");
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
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
    return await (await fetch(`/api/${path}`, body && post)).json();
  } catch {
    return { error: "The server does not answer. Is fivecrowns play still running?" };
  } finally {
    waiting = false;
    clearInterval(timer);
  }
}
