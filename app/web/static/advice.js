// Asks for advice on a move (see coaching.py), and draws it.
import { capital, element, facts, signed, worded } from "./cards.js";
import { ask } from "./server.js";

const MOVES_SHOWN = 5;

// First for an opinion, and then for a search. A reply that is no longer wanted is dropped.
export async function askTwice(path, body, notify, isWanted, use) {
  for (const quick of [true, false]) {
    let wasSlow = false;
    const reply = await ask(path, { ...body, quick }, (why) => (wasSlow = true) && notify(why));
    if (wasSlow) notify();
    if (!isWanted()) return;
    use(reply, quick);
    if (!reply.moves) return;
  }
}

// `placesOf` gives the cards on which a move is made.
export function drawRatings({ moves }, placesOf) {
  for (const old of document.querySelectorAll(".rating")) old.remove();
  moves.forEach(({ action, value }, rank) => {
    const short = Math.abs(value) < 9.95 ? signed(value) : signed(Math.round(value)).slice(0, -2); // to fit under a card
    for (const node of placesOf(action).filter((each) => !each.querySelector(".rating"))) {
      node.append(element("span", { className: rank ? "rating" : "rating better" }, short));
    }
  });
}

export function adviceParts({ moves, note, wild, assumed }) {
  const [best, ...others] = moves;
  const other = (move) => {
    const [gap, doubt] = [best.value - move.value, 1.96 * move.error];
    const behind = `${gap.toFixed(1)}${doubt ? ` ± ${doubt.toFixed(1)}` : ""} behind${gap < doubt ? ", too close to call" : ""}`;
    const line = [...worded(capital(move.words), wild), ` ${signed(move.value)}: ${behind}`];
    if (move.facts.length === 0) return element("div", { className: "other worded" }, line);
    return element("details", { className: "other" }, element("summary", { className: "worded" }, line), facts([...move.facts, move.why], wild));
  };
  return [
    element("h3", { className: "worded better" }, worded(capital(best.words), wild), ` ${signed(best.value)}`),
    facts(best.facts, wild),
    element("p", {}, `Higher is better: each figure is the others' expected points this round, minus yours. ${note}`),
    ...others.slice(0, MOVES_SHOWN - 1).map(other),
    assumed && [element("h3", {}, "Assumed"), facts(assumed, wild)],
  ];
}
