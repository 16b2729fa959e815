// The live table. The server holds the game; this page shows it and sends the person's moves.
import { adviceParts, askTwice, drawRatings } from "./advice.js";
import { box, byId, element, fill } from "./cards.js";
import { chosenOpponents, showOpponents } from "./opponents.js";
import { shareGame } from "./presets.js";
import { seatReview } from "./review.js";
import { ask, askForReview, button, every, showNotice } from "./server.js";
import { openSetup } from "./setup.js";
import { drawSheet, drawTable, faultList, placesOf } from "./table.js";

const BOT_PAUSE_MS = matchMedia("(prefers-reduced-motion)").matches ? 0 : 550;
const RETRY_MS = 1500;
const HANDS_IN_SIGHT_MS = 700; // for so long after a round ends, Enter does not deal the next
const NO_SIDE_PANEL = matchMedia("(max-width: 60rem)");
let state = { token: null, game: null };
let busy = false;
let botTimer;
let hintsAsked = 0;
let scoredAt = -Infinity;

function notify(...messages) {
  const { notices = [], causes } = state.game ?? {};
  const withCause = (notice, place) => `${notice} ${causes[place] ?? "The server's terminal says why."}`;
  showNotice(...messages, state.trouble, faultList(notices.map(withCause)));
}

function waitingFor(verb) {
  const { scene, sheet } = state.game ?? {};
  return verb === "continue" && scene.phase !== "scored" ? `Waiting for ${sheet.shortNames[scene.player]} to move.` : "Waiting for the server.";
}

// Gives an error message, if there is one.
async function send(verb, fields) {
  if (busy) return "Still working on the last request.";
  busy = true;
  document.body.ariaBusy = "true";
  const reply = await ask(verb, { token: state.token, ...fields }, (why) => notify(why ?? waitingFor(verb)));
  busy = false;
  if (reply.token) show(reply);
  const stale = reply.stale && verb !== "continue" && "The server had restarted, or the game had moved on in another tab. This is where it stands.";
  notify(verb !== "new" && reply.error, stale);
  document.body.ariaBusy = "false";
  return reply.error || stale || undefined;
}

const move = (action) => send("move", { action });
const handCards = () => [...document.querySelectorAll(".own button.card")];
const chosenCard = () => document.querySelector(".chosen");

const throwing = (verb) => () => move(`${verb} ${chosenCard().dataset.card}`);

function choose(node) {
  for (const each of handCards()) each.ariaPressed = `${each.classList.toggle("chosen", each === node)}`;
  // Gold, and so Enter, is for declaring whenever that would be true.
  const declares = Boolean(byId("declare")) && state.game.goesOut.includes(node.dataset.card);
  Object.assign(byId("discard"), { disabled: false, className: declares ? "" : "primary" });
  if (byId("declare")) Object.assign(byId("declare"), { disabled: false, className: declares ? "primary" : "" });
  node.focus({ preventScroll: true });
}

const gamePage = () => `games/${encodeURIComponent(state.name)}`;

function turnOptions({ scene, sheet, legal, over }) {
  if (over) {
    const review = element("a", { id: "open-review", className: "button primary", href: `${gamePage()}#show=review` }, "Review");
    const save = element("a", { id: "save", className: "button", href: `api/record?name=${encodeURIComponent(state.name)}`, download: "" }, "Save");
    return { controls: [review, save, button("again", "Play again", setUp)] };
  }
  if (scene.phase === "scored") {
    return { controls: button("next-round", "Next round", () => send("continue"), { className: "primary" }) };
  }
  if (legal.length === 0) return { status: `${sheet.shortNames[scene.player]} is playing…` };
  const hint = button("ask-hint", "Hint", askForHint);
  if (scene.phase === "draw") {
    const status = "Draw from the stock, or take the discard.";
    return { status, controls: hint, draw: () => move("draw"), take: () => move("take") };
  }
  const discard = button("discard", "Discard", throwing("discard"), { className: "primary", disabled: true });
  const declare = legal.at(-1).startsWith("declare") && button("declare", "Discard and declare", throwing("declare"), { disabled: true });
  return { status: "Choose a card.", controls: [discard, declare, hint], pick: choose };
}

function show(next) {
  state = next;
  clearTimeout(botTimer);
  closeHint();
  byId("sheet").hidden = !state.game;
  fill(byId("own-review"));
  if (!state.game) return fill(byId("table"), box("middle", "Choose New game to begin."));
  const { scene, sheet, legal, over } = state.game;
  scoredAt = scene.phase === "scored" ? performance.now() : -Infinity;
  shareGame(state.game.rules, sheet.names.length);
  drawTable(byId("table"), scene, sheet, 0, turnOptions(state.game));
  drawSheet(byId("sheet"), sheet, scene);
  if (over) showReview();
  if (scene.phase !== "scored" && legal.length === 0) botTimer = setTimeout(letBotPlay, BOT_PAUSE_MS);
}

async function letBotPlay() {
  if (busy || byId("setup").open) botTimer = setTimeout(letBotPlay, 100);
  else if (await send("continue")) botTimer = setTimeout(letBotPlay, RETRY_MS);
}

async function showReview() {
  const shown = state;
  const say = (text) => shown === state && fill(byId("own-review"), box("panel", text));
  const review = await askForReview(`review?name=${encodeURIComponent(state.name)}`, say);
  if (review.error) say(review.error);
  else if (shown === state) fill(byId("own-review"), seatReview(review, "Your review", true, ({ move }) => `${gamePage()}#at=${move}`));
}

function closeHint() {
  hintsAsked += 1;
  byId("hint").hidden = true;
  placeHint();
}

function placeHint() {
  if (NO_SIDE_PANEL.matches && !byId("hint").hidden) document.querySelector(".rivals").before(byId("hint"));
  else document.querySelector("aside").prepend(byId("hint"));
}

// A hint never holds up a move. One that comes too late is dropped.
function askForHint() {
  const asked = ++hintsAsked;
  byId("ask-hint").blur(); // or Enter would press it again
  askTwice("hint", { token: state.token }, notify, () => asked === hintsAsked, (reply) => {
    if (reply.stale) show(reply);
    notify(reply.error);
    if (reply.moves) showHint(reply);
  });
}

function showHint(advice) {
  drawRatings(advice, placesOf);
  const close = button("close-hint", "×", closeHint, { ariaLabel: "Close the hint" });
  fill(byId("hint"), close, element("h2", {}, "Hint"), ...adviceParts(advice, (seat) => state.game.sheet.shortNames[seat]));
  Object.assign(byId("hint"), { hidden: false }).dataset.basis = advice.basis;
  placeHint();
}

async function setUp() {
  const options = await ask("options");
  if (options.error) return notify(options.error);
  const fate = options.keeps ? "You can carry it on later, from Games." : "It will be lost.";
  const note = state.game && !state.game.over ? `This takes your game off the table. ${fate}` : "";
  if (!state.game) shareGame(options.rules, options.opponents.length + 1);
  showOpponents(options);
  openSetup(options.presets, options.rules, note, (rules) => send("new", { rules, opponents: chosenOpponents() }));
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
  enter: () => performance.now() - scoredAt > HANDS_IN_SIGHT_MS && document.querySelector("#table .primary")?.click(),
  escape: closeHint,
  arrowleft: () => shiftChoice(-1),
  arrowright: () => shiftChoice(1),
};

addEventListener("keydown", (event) => {
  const act = KEYS[event.key?.toLowerCase()];
  if (!act || byId("setup").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.matches("a, summary, button:not(.chosen)")) return;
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

async function follow() {
  const before = state;
  const reply = !busy && (await ask("state"));
  if (reply.token && !busy && state === before && reply.token !== state.token) show(reply);
}

every(follow);
byId("new-game").onclick = setUp;
NO_SIDE_PANEL.onchange = placeHint;
const first = await ask("state");
if (first.token) show(first);
notify(first.error);
if (first.token && !first.game) setUp();
