// The games on offer, and the one that the person last had before them, which the pages share.
import { fill } from "./cards.js";
import { option } from "./server.js";

export const TITLES = {
  "five-crowns": "Five Crowns",
  "three-thirteen-classic": "Three Thirteen, classic",
  "three-thirteen": "Three Thirteen with flushes",
  tiny: "Tiny",
};
export const presetOptions = () => Object.entries(TITLES).map(([name, title]) => option(name, title));

export const remember = (key, value) => localStorage.setItem(key, JSON.stringify(value));
export const recall = (key) => JSON.parse(localStorage.getItem(key));

export const shareGame = (rules, players) => remember("game", { rules, players });

// Rules that the browser kept may lack a field, which then has its preset's value.
export const completed = (rules, presets) => ({ ...presets[rules.preset], ...rules });

export function sharedGame(options) {
  const { rules, players } = recall("game") ?? { rules: options.rules, players: options.opponents.length + 1 };
  return { rules: completed(rules, options.presets), players };
}

// A menu of the presets, and of these rules if they are house rules. `choose` gets the choice.
export function gameMenu(menu, presets, rules, choose) {
  const isHouse = JSON.stringify(rules) !== JSON.stringify(presets[rules.preset]);
  fill(menu, presetOptions(), isHouse && option("house", `${TITLES[rules.preset]}, house rules`));
  menu.value = isHouse ? "house" : rules.preset;
  menu.onchange = () => choose(presets[menu.value] ?? rules);
}
