// The pack as a keypad, for entering real cards.
import { RANKS, box, byId, capital, card, fill, worded } from "./cards.js";
import { button } from "./server.js";

const SUITS = [..."SHDCT"];
const DOUBLE_TAP = { ms: 300, pixels: 12 };

export function drawPack(rules, wild, press) {
  const [lowest, highest] = rules.ranks;
  const ranks = RANKS.slice(lowest - 1, highest);
  const key = (code) => card(code, wild, () => press(code));
  const suit = (letter) => box("suit", ranks.map((rank) => key(rank + letter)));
  const drawn = JSON.stringify([rules, wild]);
  if (byId("pack").dataset.drawn === drawn) return; // a key that is replaced under a finger loses its tap
  fill(byId("pack"), SUITS.slice(0, rules.suits).map(suit), rules.jokers > 0 && key("JK"));
  byId("pack").style.setProperty("--pack-ranks", ranks.length);
  byId("pack").dataset.drawn = drawn;
}

// The server's errors name cards by their bare codes.
export function drawProblem(error, wild) {
  fill(byId("prompt"), worded(`${capital(error)}.`.replace(/\b((?:10|[2-9AJQK])[SHDCT]|JK)\b/g, "[$1]"), wild));
  byId("prompt").classList.add("error");
}

export function drawPrompt(...parts) {
  fill(byId("prompt"), ...parts);
  byId("prompt").classList.remove("error");
}

// The top discard's key may mean that card, or its twin.
export function askIfTaken(code, wild, who, deed, took, twin) {
  const choice = (id, text, onclick) => button(id, [`${text} `, card(code, wild)], onclick, { className: "worded" });
  drawPrompt(`That is the top discard. Did ${who} take it?`);
  fill(byId("actions"), choice("take", "Took", took), choice("twin", `${deed} another`, twin));
}

// The second tap would land on whatever the first had put under the finger. Safari does not count taps.
// Undo, Redo and the keypad's cards stay where they are, and are often wanted twice.
export function ignoreDoubleTaps(root) {
  let last = { timeStamp: -Infinity };
  let lastRepeatable = null;
  const check = (event) => {
    const repeatable = event.target.closest("#undo, #redo, #pack .card");
    const isNear = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < DOUBLE_TAP.pixels;
    const isDouble = event.detail > 0 && isNear && event.timeStamp - last.timeStamp < DOUBLE_TAP.ms;
    if (isDouble && !(repeatable && repeatable === lastRepeatable)) event.stopPropagation();
    else [last, lastRepeatable] = [event, repeatable];
  };
  root.addEventListener("click", check, true);
}
