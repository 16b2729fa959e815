// Draws advice on a move (see coaching.py), for a hint or for a position that was entered.
import { capital, element, facts, signed, worded } from "./cards.js";

const MOVES_SHOWN = 5;

export function adviceParts({ moves, note, wild, assumed }) {
  const [best, ...others] = moves;
  const other = (move) => {
    const [gap, doubt] = [best.value - move.value, 1.96 * move.error];
    const behind = `${gap.toFixed(1)}${doubt ? ` ± ${doubt.toFixed(1)}` : ""} behind${gap < doubt ? ", too close to call" : ""}`;
    const line = [...worded(capital(move.words), wild), ` ${signed(move.value)}: ${behind}`];
    if (move.facts.length === 0) return element("div", { className: "other worded" }, line);
    return element("details", { className: "other" }, element("summary", { className: "worded" }, line), facts(move.facts, wild));
  };
  return [
    element("h3", { className: "worded better" }, worded(capital(best.words), wild), ` ${signed(best.value)}`),
    facts(best.facts, wild),
    element("p", {}, `Higher is better: each figure is the others' expected points this round, minus yours. ${note}`),
    ...others.slice(0, MOVES_SHOWN - 1).map(other),
    assumed && [element("h3", {}, "Assumed"), facts(assumed, wild)],
  ];
}
