// The form that starts a game.
import { byId, element, fill } from "./table.js";

const TITLES = {
  "five-crowns": "Five Crowns",
  "three-thirteen": "Three Thirteen",
  "three-thirteen-classic": "Classic Three Thirteen",
};
const LABELS = {
  rounds: "Cards dealt each round",
  decks: "Decks (1 to 3, or auto)",
  jokers: "Jokers in a deck",
  flush: "Flushes are melds",
  max_wilds: "Wilds in a meld (or any)",
  all_wild: "Wilds alone are a meld",
  last_turn: "Others get a last turn",
  court_points: "Points for J, Q and K",
  wild_points: "Loose wild's points (or face)",
  joker_points: "Loose joker's points",
  declare: "Going out",
  false_declare_points: "False declaration's points",
  tie_break: "Play off a tie",
  max_turns: "Most turns in a round",
};

const option = (value, text = value) => element("option", { value }, `${text}`);
const asNumber = (text) => (/^\d+$/.test(text) ? Number(text) : text);

function menu(values, chosen, properties = {}) {
  return Object.assign(element("select", properties, values.map((value) => option(value))), { value: chosen });
}

function ruleInput(name, value) {
  if (name === "declare") return menu(["auto", "manual"], value, { name });
  if (typeof value === "boolean") return element("input", { name, type: "checkbox", checked: value });
  return element("input", { name, value: [value].flat().join(" "), autocapitalize: "none" });
}

function showRules(rules) {
  const rows = Object.entries(LABELS).map(([name, label]) => element("label", {}, label, ruleInput(name, rules[name])));
  fill(byId("house-rules"), rows);
}

function ruleValue({ name, type, checked, value }) {
  if (type === "checkbox") return checked;
  if (["rounds", "court_points"].includes(name)) return value.split(/[\s,]+/).filter(Boolean).map(asNumber);
  return asNumber(value.trim().toLowerCase());
}

const chosenOpponents = () => [...byId("opponents").querySelectorAll("select")].map(({ value }) => value);

function showOpponents(offered, chosen, count) {
  const seat = (_, place) => element("label", {}, `Opponent ${place + 1}`, menu(offered, chosen[place] ?? chosen.at(-1)));
  fill(byId("opponents"), Array.from({ length: count }, seat));
}

// `start` takes the choices, and gives an error message if the server refuses them.
export function openSetup({ presets, rules, offered, opponents, mostOpponents }, canCancel, start) {
  const [dialog, preset, count] = ["setup", "preset", "opponent-count"].map(byId);
  fill(preset, Object.keys(presets).map((name) => option(name, TITLES[name])));
  fill(count, Array.from({ length: mostOpponents }, (_, index) => option(index + 1)));
  [preset.value, count.value] = [rules.preset, opponents.length];
  showRules(rules);
  showOpponents(offered, opponents, opponents.length);
  preset.onchange = () => showRules(presets[preset.value]);
  count.onchange = () => showOpponents(offered, chosenOpponents(), Number(count.value));
  Object.assign(byId("cancel"), { hidden: !canCancel, onclick: () => dialog.close() });
  byId("setup-error").textContent = "";
  byId("setup-form").onsubmit = async (event) => {
    event.preventDefault();
    const fields = [...byId("house-rules").querySelectorAll("[name]")].map((input) => [input.name, ruleValue(input)]);
    const error = await start({ rules: { preset: preset.value, ...Object.fromEntries(fields) }, opponents: chosenOpponents() });
    byId("setup-error").textContent = error ?? "";
    if (!error) dialog.close();
  };
  dialog.showModal();
}
