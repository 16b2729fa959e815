// The round's entries as a list, in which any one can be chosen for a correction (see entries.py).
import { box, card, element } from "./cards.js";

const PICK_UPS = { draw: "drew", take: "took", missed: "unseen" };

// `choose` gets what a correction would change: its `part`, and any `turn` and `place`.
export function roundList({ entries, wild, seat, rules }, nameOf, chosen, choose) {
  const marked = (node, target) => {
    Object.assign(node.dataset, target);
    node.classList.toggle("chosen", JSON.stringify(target) === JSON.stringify(chosen));
    return node;
  };
  const cardButton = (code, target) => marked(card(code, wild, () => choose(target)), target);
  const row = (title, ...parts) => element("li", {}, element("strong", {}, title), parts);
  const turnRow = (entry, turn) => {
    const isOwn = entry.seat === seat;
    const how = { part: "how", turn };
    const out = rules.declare === "manual" ? "declared" : "went out";
    return row(
      `${turn + 1}. ${isOwn ? "You" : nameOf(entry.seat)}`,
      marked(element("button", { onclick: () => choose(how) }, PICK_UPS[entry.pick_up]), how),
      isOwn && entry.pick_up === "draw" && cardButton(entry.picked_up, { part: "draw", turn }),
      entry.pick_up === "take" && card(entry.picked_up, wild),
      entry.is_finished && ["threw", cardButton(entry.thrown, { part: "thrown", turn })],
      entry.lays_down && box("tag", out),
      entry.shown.map((code, place) => cardButton(code, { part: "shown", turn, place })),
    );
  };
  return element(
    "ol",
    { className: "entries" },
    row("Your deal", entries.dealt.map((code, place) => cardButton(code, { part: "dealt", place }))),
    entries.is_turned_up && row("Turned up", cardButton(entries.turned_up, { part: "turned_up" })),
    entries.turns.map(turnRow),
  );
}
