// The part of the form that chooses the bots.
import { byId, element, fill } from "./cards.js";
import { option, range } from "./server.js";

const LEVELS = {
  random: "very easy",
  greedy: "easy",
  expert: "hard",
  ppo: "hard",
  mcts: "hard",
  master: "very hard",
  champion: "very hard",
};

export const chosenOpponents = () => [...byId("opponents").querySelectorAll("select")].map(({ value }) => value);

export function showOpponents({ offered, opponents, mostOpponents }) {
  const specs = [...new Set([...Object.keys(LEVELS), ...offered])];
  const choices = () => specs.map((spec) => option(spec, Object.hasOwn(LEVELS, spec) ? `${spec} (${LEVELS[spec]})` : spec));
  const count = byId("opponent-count");
  const show = (chosen) => {
    const menu = (place) => Object.assign(element("select", {}, choices()), { value: chosen[place] ?? chosen.at(-1) });
    fill(byId("opponents"), range(1, count.value).map((number) => element("label", { className: "wide" }, `Opponent ${number}`, menu(number - 1))));
  };
  fill(count, range(1, mostOpponents).map((number) => option(number)));
  count.value = opponents.length;
  count.onchange = () => show(chosenOpponents());
  show(opponents);
}
