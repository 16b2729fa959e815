// The live table. The server holds the game; this page shows it and sends the person's moves.
import { openSetup } from "./setup.js";
import { box, byId, drawSheet, drawTable, element, fill } from "./table.js";

const BOT_PAUSE_MS = matchMedia("(prefers-reduced-motion)").matches ? 0 : 550;
const SLOW_MS = 2000;
let state = { token: null, game: null };
let busy = false;
let botTimer;

function notify(...messages) {
  const text = [...messages, ...(state.game?.notices ?? [])].filter(Boolean).join(" ");
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    return await (await fetch(`/api/${path}`, body && post)).json();
  } catch {
    return { error: "The server does not answer. Is fivecrowns play still running?" };
  }
}

// Gives an error message, if there is one.
async function send(verb, fields) {
  if (busy) return "Still working on the last request.";
  busy = true;
  document.body.ariaBusy = "true";
  const slow = setTimeout(notify, SLOW_MS, "Thinking. A first use compiles, which takes up to a minute.");
  const reply = await ask(verb, { token: state.token, ...fields });
  clearTimeout(slow);
  busy = false;
  if (reply.token) show(reply);
  if (reply.hint) showHint(reply.hint);
  const stale = reply.stale && verb !== "continue" && "The game had moved on in another tab. This is where it stands.";
  notify(verb !== "new" && reply.error, stale);
  document.body.ariaBusy = "false";
  return reply.error || stale || undefined;
}

const move = (action) => send("move", { action });
const button = (id, text, onclick, properties) => element("button", { id, onclick, ...properties }, text);
const handCards = () => [...document.querySelectorAll(".own button.card")];
const chosenCard = () => document.querySelector(".chosen");

function choose(node) {
  for (const each of handCards()) each.ariaPressed = `${each.classList.toggle("chosen", each === node)}`;
  for (const id of ["discard", "declare"]) byId(id)?.removeAttribute("disabled");
  node.focus({ preventScroll: true });
}

function turnOptions({ scene, sheet, legal, over }) {
  if (over) {
    const save = element("a", { id: "save", className: "button", href: "/api/record", download: "" }, "Save the record");
    return { controls: [save, button("again", "Play again", setUp, { className: "primary" })] };
  }
  if (scene.phase === "scored") {
    return { controls: button("next-round", "Next round", () => send("continue"), { className: "primary" }) };
  }
  if (legal.length === 0) return { status: `${sheet.names[scene.player]} is playing…` };
  const hint = button("ask-hint", "Hint", () => send("hint"));
  if (scene.phase === "draw") {
    const status = "Draw from the stock, or take the discard.";
    return { status, controls: hint, draw: () => move("draw"), take: () => move("take") };
  }
  const thrower = (verb, text, className) =>
    button(verb, text, () => move(`${verb} ${chosenCard().dataset.card}`), { className, disabled: true });
  const declare = legal.at(-1).startsWith("declare") && thrower("declare", "Discard and go out", "");
  return { status: "Choose a card.", controls: [thrower("discard", "Discard", "primary"), declare, hint], pick: choose };
}

function show(next) {
  state = next;
  clearTimeout(botTimer);
  byId("hint").hidden = true;
  byId("sheet").hidden = !state.game;
  byId("table").classList.remove("hinted");
  if (!state.game) return fill(byId("table"), box("middle", "Choose New game to begin."));
  const { scene, sheet, legal } = state.game;
  drawTable(byId("table"), scene, sheet, 0, turnOptions(state.game));
  drawSheet(byId("sheet"), sheet, scene.finished);
  if (scene.phase !== "scored" && legal.length === 0) botTimer = setTimeout(letBotPlay, BOT_PAUSE_MS);
}

function letBotPlay() {
  if (busy || byId("setup").open) botTimer = setTimeout(letBotPlay, 100);
  else send("continue");
}

function showHint(values) {
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(1);
  for (const old of document.querySelectorAll(".rating")) old.remove();
  const rows = values.map(({ action, value, error }, rank) => {
    const place = { draw: "#stock", take: "#top" }[action] ?? `.own [data-card="${action.split(" ")[1]}"]`;
    for (const node of document.querySelectorAll(`${place}:not(:has(.rating))`)) {
      node.append(element("span", { className: rank ? "rating" : "rating best" }, signed(value)));
    }
    const cells = [signed(value), rank ? `± ${(1.96 * error).toFixed(1)}` : "best"];
    return element("tr", {}, element("th", {}, action), cells.map((text) => element("td", {}, text)));
  });
  const note = "Expected points this round: the others' mean minus yours. ± is the 95% range of the gap to the best.";
  fill(byId("hint"), element("h2", {}, "Hint"), element("p", {}, note), element("table", {}, rows));
  byId("hint").hidden = false;
  byId("table").classList.add("hinted");
}

async function setUp() {
  const options = await ask("options");
  if (options.error) return notify(options.error);
  openSetup(options, Boolean(state.game), (choices) => send("new", choices));
}

function shiftChoice(way) {
  const cards = handCards();
  const place = cards.indexOf(chosenCard());
  if (cards.length > 0) choose(cards.at(place < 0 ? Math.min(way, 0) : (place + way) % cards.length));
}

const press = (...ids) => () => ids.map(byId).find(Boolean)?.click();
const KEYS = {
  d: press("stock"),
  t: press("top"),
  h: press("ask-hint"),
  o: press("declare"),
  enter: press("discard", "next-round"),
  arrowleft: () => shiftChoice(-1),
  arrowright: () => shiftChoice(1),
};

addEventListener("keydown", (event) => {
  const act = KEYS[event.key?.toLowerCase()];
  if (!act || byId("setup").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.matches("a, button:not(.chosen)")) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) act();
});

// A double click's second half would land on whatever the first half put under the pointer.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("#table") && !event.target.closest(".own")) event.stopPropagation();
  },
  true,
);

byId("new-game").onclick = setUp;
const first = await ask("state");
if (first.token) show(first);
notify(first.error);
if (first.token && !first.game) setUp();
