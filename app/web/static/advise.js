// Tap in one position from a real table, and ask for advice on it. The browser keeps the position.
import { adviceParts, askTwice } from "./advice.js";
import { RANKS, box, byId, card, element, fill } from "./cards.js";
import { askIfTaken, drawPack, drawProblem, drawPrompt, ignoreDoubleTaps } from "./keypad.js";
import { completed, gameMenu, recall, remember, shareGame, sharedGame } from "./presets.js";
import { ask, button, option, range, showNotice } from "./server.js";

const [MOST_PLAYERS, MOST_TURNS, MOST_UNDONE] = [8, 15, 100];
const WILDS = range(3, 13);
const [HAND, PILE] = [0, 1]; // the zones after these have each other seat's known cards
const EMPTY = { zones: [], active: HAND, taken: null, wentOut: null, turns: null };
const options = await ask("options");
let positions = recall("positions") ?? []; // the last is the one shown
const now = () => positions.at(-1);

function seatName(seat) {
  if (seat === 1) return "Seat 1, after you";
  return `Seat ${seat}${seat === now().players - 1 ? ", before you" : ""}`;
}

function show(changed) {
  remember("positions", (positions = changed.slice(-MOST_UNDONE)));
  shareGame(now().rules, now().players);
  byId("advice").hidden = true;
  draw();
}

function change(fields, earlier = positions) {
  const next = { ...now(), ...fields };
  next.zones = range(0, next.players).map((place) => next.zones[place] ?? []);
  next.active = Math.min(next.active, next.players);
  if (!next.rules.last_turn || next.wentOut >= next.players) next.wentOut = null;
  if (next.zones[HAND].at(-1) !== next.taken) next.taken = null;
  show([...earlier, next]);
}

// The wild rank stays, if the game has such a round.
function withRules(rules) {
  const wild = now()?.wild;
  return { rules, wild: rules.rounds.includes(wild) ? wild : rules.rounds[0] };
}

function take() {
  const { zones } = now();
  const taken = zones[PILE].at(-1);
  change({ taken, zones: [[...zones[HAND], taken], zones[PILE].slice(0, -1), ...zones.slice(2)] });
}

const mayTake = () => !now().taken && now().zones[HAND].length === now().wild && now().zones[PILE].length > 0;

function add(code) {
  const { zones, active, taken } = now();
  // A card that was taken stays last, so one that replaces another goes in before it.
  const place = active === HAND && taken ? -1 : zones[active].length;
  const put = () => change({ zones: zones.with(active, zones[active].toSpliced(place, 0, code)) });
  if (active === HAND && mayTake() && code === zones[PILE].at(-1)) askIfTaken(code, now().wild, "you", "Drew", take, put);
  else put();
}

function zone(cards, place) {
  const { zones, active, wild, taken } = now();
  const title = ["Your hand", "Discard pile"][place] ?? seatName(place - 1);
  const remove = (index) => () => {
    const isTaken = taken && place === HAND && index === cards.length - 1;
    const rest = zones.with(place, cards.toSpliced(index, 1));
    if (isTaken) change({ active: place, taken: null, zones: rest.with(PILE, [...zones[PILE], taken]) });
    else change({ active: place, zones: rest });
  };
  const choose = () => change({ active: place }, positions.slice(0, -1));
  const tab = element("button", { className: "tab", ariaPressed: `${place === active}`, onclick: choose }, `${title} (${cards.length})`);
  return box(cards.length > 0 ? "zone" : "zone empty", tab, cards.map((code, index) => card(code, wild, remove(index))));
}

function prompt() {
  const { active, wild, zones, taken } = now();
  if (active === PILE) return "Tap the discards that you know of, with the top one last.";
  if (active !== HAND) return "Tap the cards that this player took and still holds, or has laid down.";
  if (zones[HAND].length <= wild && taken) return "Tap the cards that are missing from your hand.";
  if (zones[HAND].length === wild && zones[PILE].length > 0) return "If you draw from the stock, tap the card that you get.";
  if (zones[HAND].length <= wild) return `Tap your ${wild} cards, then any that you drew. Tap an entered card to remove it.`;
  return taken ? "You took your last card from the pile." : "You drew your last card from the stock.";
}

function menu(id, key, choices) {
  fill(byId(id), choices);
  byId(id).value = now()[key] ?? "";
  byId(id).onchange = ({ target }) => change({ [key]: target.value === "" ? null : Number(target.value) });
}

function draw() {
  const { rules, players, wild, zones } = now();
  // A game's length has no bearing on one position, so it makes no house rule.
  const usualLength = { ...rules, rounds: options.presets[rules.preset].rounds };
  gameMenu(byId("preset"), options.presets, usualLength, (chosen) => change(withRules(chosen)));
  menu("wild", "wild", WILDS.map((size) => option(size, `${RANKS[size - 1]}s`)));
  menu("players", "players", range(2, MOST_PLAYERS).map((count) => option(count)));
  menu("went-out", "wentOut", [option("", "nobody"), ...range(1, rules.last_turn ? players - 1 : 0).map((seat) => option(seat, `Seat ${seat}`))]);
  menu("turns", "turns", [option("", "not sure"), ...range(0, MOST_TURNS).map((count) => option(count))]);
  fill(byId("zones"), zones.map(zone));
  document.querySelector(".tab[aria-pressed=true]").scrollIntoView({ block: "nearest" });
  drawPrompt(prompt());
  drawPack(rules, wild, add);
  fill(
    byId("actions"),
    button("undo", "Undo", () => show(positions.slice(0, -1)), { disabled: positions.length < 2 }),
    button("clear", "Clear", () => change(EMPTY)),
    button("take", "Take the top", take, { disabled: !mayTake() }),
    button("advise", "Advise", advise, { className: "primary" }),
  );
}

function advise() {
  // What comes next is the card that is drawn, or a change to the hand.
  if (now().active !== HAND) change({ active: HAND }, positions.slice(0, -1));
  const asked = now();
  const { rules, players, wild, zones, taken, wentOut, turns } = asked;
  const [hand, discards, ...known] = zones;
  const position = { rules: { ...rules, rounds: [wild] }, players, wild, hand, discards, known: [taken ? [taken] : [], ...known], went_out: wentOut, turns };
  askTwice("advise", position, showNotice, () => asked === now(), (reply, isFirst) => {
    if (reply.error) return drawProblem(reply.error, wild);
    fill(byId("advice"), element("h2", {}, "Advice"), ...adviceParts(reply, (seat) => `Seat ${seat}`));
    Object.assign(byId("advice"), { hidden: false }).dataset.basis = reply.basis;
    if (isFirst) byId("advice").scrollIntoView({ block: "nearest" });
  });
}

showNotice(options.error);
if (!options.error) {
  ignoreDoubleTaps(document.querySelector(".entry"));
  positions = positions.map((position) => ({ ...position, rules: completed(position.rules, options.presets) }));
  // A position that has cards keeps its own rules.
  if (now()?.zones.flat().length) show(positions);
  else {
    const { rules, players } = sharedGame(options);
    change({ ...EMPTY, players, ...withRules(rules) }, positions.slice(0, -1));
  }
}
