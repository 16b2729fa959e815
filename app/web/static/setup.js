// The form that starts a game, at the table or with real cards.
import { RANKS, byId, capital, element, fill } from "./cards.js";
import { presetOptions } from "./presets.js";
import { option, range } from "./server.js";

const LABELS = {
  rounds: "Cards dealt each round",
  suits: "Suits (1 to 5)",
  ranks: "Ranks (lowest to highest)",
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

const LENGTHS = { "Full, 11 rounds": range(3, 13), "Short, 5 rounds": range(3, 7), "Quick, 3 rounds": range(3, 5), "Single, 1 round": [3] };

const asNumber = (text) => (/^\d+$/.test(text) ? Number(text) : text);
// A rank such as `K` is its number.
const asRank = (text) => RANKS.indexOf(text.toUpperCase()) + 1 || asNumber(text);

function ruleText(name, value) {
  if (name === "ranks") return value.map((rank) => RANKS[rank - 1] ?? rank).join(" to ");
  return [value].flat().join(" ");
}

function ruleInput(name, value) {
  if (name === "declare") return Object.assign(element("select", { name }, option("auto"), option("manual")), { value });
  if (typeof value === "boolean") return element("input", { name, type: "checkbox", checked: value });
  return element("input", { name, value: ruleText(name, value), autocapitalize: "none" });
}

function showRules(rules) {
  const rows = Object.entries(LABELS).map(([name, label]) => element("label", {}, label, ruleInput(name, rules[name])));
  fill(byId("house-rules"), rows);
}

// `3-5` is 3, 4 and 5.
function roundSizes(word) {
  const ends = word.split("-").map(asRank);
  if (ends.length !== 2 || !ends.every((end) => end >= 1 && end <= RANKS.length)) return ends.length === 1 ? ends : [word];
  const [from, to] = ends;
  return Array.from({ length: Math.abs(to - from) + 1 }, (_, step) => from + step * Math.sign(to - from));
}

function ruleValue({ name, type, checked, value }) {
  if (type === "checkbox") return checked;
  const words = value.replace(/\s*(?:[-–—]|\.\.|\bto\b)\s*/g, "-").split(/[\s,;[\]]+/).filter(Boolean);
  if (name === "rounds") return words.flatMap(roundSizes);
  if (name === "ranks") return words.flatMap((word) => word.split("-")).map(asRank);
  return name === "court_points" ? words.map(asNumber) : asNumber(value.trim().toLowerCase());
}

const ruleInputs = () => [...byId("house-rules").querySelectorAll("[name]")];
const chosenRules = () => Object.fromEntries(ruleInputs().map((input) => [input.name, ruleValue(input)]));
export const chosenRounds = () => chosenRules().rounds;
const changesFrom = (preset) => Object.entries(chosenRules()).filter(([name, value]) => `${value}` !== `${preset[name]}`);

// The server names a rule by its key, and the form by its label.
function showError(error) {
  const [, name, rest] = /^(\w+) (.*)/s.exec(error ?? "") ?? [];
  const input = ruleInputs().find((field) => field.name === name);
  for (const field of ruleInputs()) field.ariaInvalid = `${field === input}`;
  byId("setup-error").textContent = input ? `${LABELS[name]}: this ${rest}` : error ? capital(error) : "";
  if (!input) return;
  input.closest("details").open = true;
  input.focus({ preventScroll: true });
  input.scrollIntoView({ block: "center" });
}

function showLength() {
  const [field, rounds] = [byId("house-rules").querySelector("[name=rounds]"), chosenRules().rounds.join(" ")];
  const lengths = Object.entries(LENGTHS).map(([title, sizes]) => option(sizes.join(" "), title));
  fill(byId("length"), lengths, lengths.every(({ value }) => value !== rounds) && option(rounds, "As in House rules"));
  byId("length").value = rounds;
  byId("length").onchange = () => (field.value = byId("length").value);
  field.oninput = showLength;
}

// `start` takes the chosen rules, and gives an error message if the server refuses the game.
export function openSetup(presets, rules, note, start) {
  const [dialog, preset] = ["setup", "preset"].map(byId);
  fill(preset, presetOptions());
  let shownPreset = (preset.value = rules.preset);
  showRules(rules);
  const showPreset = (changes) => {
    shownPreset = preset.value;
    showRules({ ...presets[shownPreset], ...Object.fromEntries(changes) });
    showLength();
    const isLength = ([name]) => name === "rounds";
    const reset = element("button", { type: "button", onclick: () => showPreset([["rounds", chosenRules().rounds]]) }, "Drop them");
    const names = changesFrom(presets[shownPreset]).filter((each) => !isLength(each)).map(([name]) => LABELS[name].replace(/ \(.*/, ""));
    fill(byId("house-note"), names.length > 0 && [`Your house rules are kept: ${names.join("; ")}. `, reset]);
  };
  preset.onchange = () => showPreset(changesFrom(presets[shownPreset]));
  preset.onchange();
  byId("cancel").onclick = () => dialog.close();
  byId("setup-note").textContent = note;
  showError();
  byId("setup-form").onsubmit = async (event) => {
    event.preventDefault();
    const error = await start({ preset: preset.value, ...chosenRules() });
    showError(error);
    if (!error) dialog.close();
  };
  // The focus would go back to New game, where an Enter that is meant for the table would land.
  dialog.onclose = () => document.activeElement.blur();
  dialog.showModal();
  byId(note ? "cancel" : "deal").focus({ preventScroll: true });
}
