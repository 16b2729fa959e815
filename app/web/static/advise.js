// Tap in a position from a real table, and ask for advice on it.
import { adviceParts } from "./advice.js";
import { RANKS, box, byId, capital, card, element, fill, worded } from "./cards.js";
import { TITLES, ask, option, showNotice } from "./server.js";

const MOST_PLAYERS = 8;
const MOST_TURNS = 15;
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, place) => from + place);
const number = (id) => (byId(id).value === "" ? null : Number(byId(id).value));
const options = await ask("options");
const rules = () => options.presets[byId("preset").value] ?? options.rules;

// The hand, the pile, and then what each other seat has picked up.
let zones = [];
let active = 0;
let edition = 0; // of the position, so that advice on an older one is dropped

function seatName(seat) {
  if (seat === 1) return "Seat 1, after you";
  return `Seat ${seat}${seat === number("players") - 1 ? ", before you" : ""}`;
}

function refill(id, choices) {
  const chosen = byId(id).value;
  fill(byId(id), choices);
  if (choices.some(({ value }) => value === chosen)) byId(id).value = chosen;
}

function prompt() {
  const wild = number("wild");
  const texts = [
    `Tap your ${wild} cards. If you have already picked one up, tap it last.`,
    "Tap the discards that you know of, with the top one last.",
  ];
  return `${texts[active] ?? "Tap the cards that this player picked up and still holds, or has laid down."} Tap an entered card to remove it.`;
}

function zone(cards, place) {
  const title = ["Your hand", "Discard pile"][place] ?? `${seatName(place - 1)}: known cards`;
  const remove = (index) => () => {
    cards.splice(index, 1);
    active = place;
    changed();
  };
  const choose = () => {
    active = place;
    draw();
  };
  const tab = element("button", { className: "tab", ariaPressed: `${place === active}`, onclick: choose }, `${title} (${cards.length})`);
  return box("zone", tab, cards.map((code, index) => card(code, number("wild"), remove(index))));
}

function drawPack() {
  const isFiveCrowns = rules().preset === "five-crowns";
  const pick = (code) =>
    card(code, number("wild"), () => {
      zones[active].push(code);
      changed();
    });
  const suit = (letter) => box("suit", RANKS.slice(isFiveCrowns ? 2 : 0).map((rank) => pick(rank + letter)));
  fill(byId("pack"), [...(isFiveCrowns ? "SHDCT" : "SHDC")].map(suit));
  fill(byId("joker"), rules().jokers > 0 && pick("JK"));
}

function draw() {
  fill(byId("zones"), zones.map(zone));
  byId("prompt").textContent = prompt();
}

function changed() {
  edition += 1;
  byId("advice").hidden = true;
  fill(byId("problem"));
  draw();
}

function settingsChanged() {
  const players = number("players");
  const sizes = [...new Set(rules().rounds)].sort((a, b) => a - b);
  refill("wild", sizes.map((size) => option(size, `${RANKS[size - 1]}s`)));
  const rivals = rules().last_turn ? range(1, players - 1) : [];
  refill("went-out", [option("", "nobody"), ...rivals.map((seat) => option(seat, seatName(seat)))]);
  zones = range(0, players).map((place) => zones[place] ?? []);
  active = Math.min(active, players);
  drawPack();
  changed();
}

async function advise() {
  const [hand, discards, ...known] = zones;
  const [players, wild, went_out, turns] = ["players", "wild", "went-out", "turns"].map(number);
  const position = { rules: rules(), players, wild, hand, discards, known: [[], ...known], went_out, turns };
  const asked = ++edition;
  for (const quick of [true, false]) {
    const reply = await ask("advise", { ...position, quick }, showNotice);
    showNotice();
    if (asked !== edition) return;
    if (reply.error) {
      const withCards = capital(reply.error).replace(/\b((?:10|[2-9AJQK])[SHDCT]|JK)\b/g, "[$1]");
      return fill(byId("problem"), element("span", { className: "worded" }, worded(withCards, wild)));
    }
    fill(byId("advice"), element("h2", {}, "Advice"), ...adviceParts(reply));
    Object.assign(byId("advice"), { hidden: false }).dataset.basis = reply.basis;
    if (quick) byId("advice").scrollIntoView({ block: "nearest" });
  }
}

showNotice(options.error);
if (!options.error) {
  const { preset } = options.rules;
  const isHouse = JSON.stringify(options.rules) !== JSON.stringify(options.presets[preset]);
  const presets = Object.keys(options.presets).map((name) => option(name, TITLES[name]));
  fill(byId("preset"), presets, isHouse && option("house", `${TITLES[preset]}, house rules`));
  byId("preset").value = isHouse ? "house" : preset;
  fill(byId("players"), range(2, MOST_PLAYERS).map((count) => option(count)));
  fill(byId("turns"), option("", "not sure"), range(0, MOST_TURNS).map((count) => option(count)));
  for (const menu of document.querySelectorAll("select")) menu.onchange = settingsChanged;
  byId("advise").onclick = advise;
  byId("clear").onclick = () => {
    [zones, active, byId("went-out").value, byId("turns").value] = [[], 0, "", ""];
    settingsChanged();
  };
  settingsChanged();
}
