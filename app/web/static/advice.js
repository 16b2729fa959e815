// Asks for advice on a move (see coaching.py), and draws it.
import { capital, element, facts, signed, worded } from "./cards.js";
import { gapTable } from "./review.js";
import { askUntilAnswered } from "./server.js";

const MOVES_SHOWN = 5;

// First for an opinion, and then for a search. A reply that is no longer wanted is dropped.
// `notify` hears why a reply is late, and is called with nothing once it has come.
export async function askTwice(path, body, notify, isWanted, use) {
  for (const quick of [true, false]) {
    let wasLate = false;
    const onTrouble = (why) => {
      wasLate = true;
      notify(why);
    };
    const reply = await askUntilAnswered(path, { ...body, quick }, onTrouble, isWanted);
    if (wasLate) notify();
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

function otherMove(move, best, wild, isNext) {
  const gap = move.gap?.points ?? best.value - move.value;
  const doubt = 1.96 * move.error;
  let behind = `behind by ${gap.toFixed(1)}`;
  if (doubt) behind += ` ± ${doubt.toFixed(1)}`;
  if (gap < doubt) behind += ", which is too close to call";
  const words = isNext ? `Next best: ${move.words}` : capital(move.words);
  const line = worded(`${words}, ${behind}`, wild);
  if (!move.gap) return element("div", { className: "other worded" }, line);
  return element(
    "details",
    { className: "other", open: isNext },
    element("summary", { className: "worded" }, line),
    element("p", { className: "why worded" }, worded(move.why, wild)),
    gapTable(move.gap, best, move, wild, "Your points"),
    !isNext && facts(move.facts, wild),
  );
}

// `nameOf` gives a seat's name.
export function adviceParts({ moves, rivals, note, wild, assumed }, nameOf) {
  const [best, next, ...others] = moves;
  const rival = ({ seat, words }) => element("li", {}, `${nameOf(seat)} `, worded(words, wild));
  return [
    element("h3", { className: "worded better" }, worded(capital(best.words), wild), ` ${signed(best.value)}`),
    next && otherMove(next, best, wild, true),
    rivals.length > 0 && element("ul", { className: "facts worded collecting" }, rivals.map(rival)),
    facts([...best.facts, ...(next?.facts ?? [])], wild),
    ...others.slice(0, MOVES_SHOWN - 2).map((move) => otherMove(move, best, wild, false)),
    element("p", {}, `A figure such as ${signed(best.value)} is the points that the others can expect this round, minus yours, so higher is better. ${note}`),
    assumed && [element("h3", {}, "Assumed"), facts(assumed, wild)],
  ];
}
