// Follows a game with real cards. The server holds the game (see page_state.py); this page sends each tap.
import { adviceParts, askTwice, drawRatings } from "./advice.js";
import { box, byId, capital, card, counted, element, fill } from "./cards.js";
import { askIfTaken, drawPack, drawProblem, drawPrompt, ignoreDoubleTaps } from "./keypad.js";
import { shareGame, sharedGame } from "./presets.js";
import { drawScoreForm } from "./score_form.js";
import { chosenSeating, showSeating } from "./seating.js";
import { ask, button, showNotice } from "./server.js";
import { openSetup } from "./setup.js";
import { drawSheet, groups, lastMove } from "./table.js";

let state = { token: null, game: null };
let sending = Promise.resolve();
let failures = 0;
let corrected = null; // the finished round whose scores are being changed

const notify = (...messages) => showNotice(...messages, state.trouble);

// Taps wait their turn, and `fields` is asked only then, since a card means what the last tap left it to.
// Those behind one that fails, or that has no fields, are dropped. Gives an error message, if there is one.
function send(verb, fields = () => ({})) {
  const failuresThen = failures;
  return (sending = sending.then(async () => {
    if (failures !== failuresThen) return undefined;
    const sent = fields();
    if (!sent) return void (failures += 1);
    document.body.ariaBusy = "true";
    const reply = await ask(`companion/${verb}`, { token: state.token, ...sent }, notify);
    const stale = reply.stale && "The game had moved on in another window, so that tap was not entered.";
    if (reply.token) show(reply);
    if (reply.error || stale) failures += 1;
    notify(stale, reply.unanswered && `That tap was not entered. ${reply.error}`);
    if (reply.error && !reply.unanswered && verb === "step") refused(reply.error, sent);
    document.body.ariaBusy = "false";
    return reply.error || stale || undefined;
  }));
}

function refused(error, { card: code }) {
  if (code) return drawProblem(error, state.game.wild);
  notify(`${capital(error)}.`); // it may hold a name, which must stay text
}

const step = (kind, fields) => () => send("step", () => ({ kind, ...fields }));
const nameOf = (seat) => state.game.sheet.shortNames[seat];

// What is no whole number is never sent, so the server could only call it missing.
const withWholeScores = (goOn) => () => {
  const seat = document.querySelector(".score input:invalid")?.parentNode.dataset.seat;
  if (seat === undefined) return goOn();
  return sending.then(() => notify(`${nameOf(seat)}'s score must be a whole number.`));
};

const tapCard = (code) =>
  send("step", () => {
    const { allowed, scene, phase, wild } = state.game;
    if (!allowed.includes("take") || code !== scene.top) return { kind: allowed[0], card: code };
    const [who, deed] = phase === "own_draw" ? ["you", "Drew"] : [nameOf(scene.player), "Threw"];
    askIfTaken(code, wild, who, deed, step("take"), step(allowed[0], { card: code }));
    byId("actions").dataset.layout = "";
    return null;
  });

function seatChip(seat) {
  const { scene, totals, dealer, wild, sheet, phase } = state.game;
  const own = scene?.seats[seat];
  const known = seat === state.game.seat ? [] : (own?.known ?? []);
  const node = box(
    "chip",
    element("strong", { title: sheet.names[seat] }, nameOf(seat)),
    element("span", { className: "total", title: "Total" }, `${totals[seat]}`),
    seat === dealer && box("tag plain", "deals"),
    seat === scene?.wentOut && box("tag", "out"),
    own?.penalty > 0 && box("tag warning", `+${own.penalty}`),
    known.length > 0 && box("known", element("span", {}, "holds"), known.map((code) => card(code, wild))),
  );
  node.classList.toggle("moving", /^(own|rival)/.test(phase) && seat === scene.player);
  return node;
}

function latestMove() {
  const { latest, scene, seat, wild } = state.game;
  return latest !== null && [latest === seat ? "You" : nameOf(latest), lastMove(scene.seats[latest], wild)];
}

function hand() {
  const { phase, scene, seat, wild, cards, layout, rules } = state.game;
  if (phase === "deal" || phase === "turn_up") return box("hand", cards.map((code) => card(code, wild, step("put_back", { card: code }))));
  if (phase === "count" || phase === "show") return groups(layout, (code) => card(code, wild));
  if (!scene || phase === "scores") return null;
  let { drawn } = scene.seats[seat];
  const mayDeclare = rules.declare === "manual" && scene.wentOut === null;
  const discard = (code) => () => step(mayDeclare && byId("declaring").ariaPressed === "true" ? "declare" : "discard", { card: code })();
  return groups(scene.seats[seat].layout, (code) => {
    const node = card(code, wild, phase === "own_discard" && discard(code));
    if (code === drawn) [drawn, node.className] = [null, `${node.className} drawn`];
    return node;
  });
}

// The prompt, and the buttons that go with it.
function task() {
  const { phase, scene, wild, cards, layout, showing, mayGoOut, rules } = state.game;
  const [mover, last] = [nameOf(scene?.player), scene && scene.wentOut !== null ? "Last turn. " : ""];
  const take = (text) => button("take", [`${text} `, card(scene.top, wild)], step("take"), { className: "worded" });
  const out = mayGoOut !== null && button("went-out", `${nameOf(mayGoOut)} ${rules.declare === "manual" ? "declared" : "went out"}`, step("go_out"));
  const toggle = ({ target }) => (target.ariaPressed = `${target.ariaPressed !== "true"}`);
  const done = (text) => button("done", text, step("done"), { className: "primary" });
  const tasks = {
    deal: () => [`Tap the ${wild} cards that you were dealt. You have entered ${cards.length}.`],
    turn_up: () => ["Tap the card that was turned up."],
    own_draw: () => [`${last}If you drew from the stock, tap the card that you got.`, take("I took"), out],
    own_discard: () => {
      if (rules.declare !== "manual" || last) return [`${last}Tap the card in your hand that you threw.`];
      const canGoOut = scene.seats[scene.player].layout.points === 0;
      const prompt = canGoOut ? "Tap the card that you threw as you declared." : "Tap the card that you threw. If you declared, press Declaring first.";
      return [prompt, button("declaring", "Declaring", toggle, { ariaPressed: `${canGoOut}` })];
    },
    rival_draw: () => [`${last}If ${mover} drew, tap the card that they threw.`, take(`${mover} took`), out],
    rival_discard: () => [`${last}Tap the card that ${mover} threw.`],
    show: () => [`Tap the cards that ${nameOf(showing)} laid down, less any shown above: ${wild - scene.seats[showing].known.length} to go.`, done("Skip")],
    count: () => [`Tap ${nameOf(showing)}'s cards, or only the loose ones: ${counted(layout.points, "point")}.`, done("Done")],
    scores: () => ["Type each score, or have a hand counted.", out, button("next-round", isLastRound() ? "Finish" : "Next round", withWholeScores(step("next_round")), { className: "primary" })],
    over: () => ["Tap a round on the score sheet to correct it.", button("again", "New game", setUp, { className: "primary" })],
  };
  if (corrected === null) return tasks[phase]();
  return [`Correct the scores of round ${corrected + 1}.`, button("done", "Done", withWholeScores(() => correct(null)), { className: "primary" })];
}

const isLastRound = () => state.game.sheet.results.length + 1 >= state.game.sheet.rounds.length;

function correct(round) {
  document.activeElement.blur(); // which sends a score that is being corrected
  corrected = round;
  show(state);
  scrollTo(0, 0);
}

function drawTip() {
  const { phase, sheet, scores, totals } = state.game;
  const shown = state;
  const type = (round) => (seat, points) => step("score", { round, seat, points })();
  byId("tip").dataset.basis = "";
  if (corrected !== null) {
    const [round, { scores: old, playing }] = [corrected, sheet.results[corrected]];
    const retype = (seat, points) => points !== null && type(round)(seat, points);
    return drawScoreForm(byId("tip"), state.game, corrected, Object.fromEntries([...old.entries()].filter(([seat]) => playing[seat])), retype);
  }
  if (phase === "scores") return drawScoreForm(byId("tip"), state.game, sheet.results.length, scores, type(sheet.results.length), (seat) => step("count", { seat })());
  const ranked = [...totals.keys()].sort((a, b) => totals[a] - totals[b]);
  const standings = element("ol", { id: "standings" }, ranked.map((seat) => element("li", {}, `${sheet.names[seat]}: ${totals[seat]}`)));
  fill(byId("tip"), phase === "over" && [box("banner", `Winner${sheet.winners.length > 1 ? "s" : ""}: ${sheet.winners.map(nameOf).join(", ")}`), standings]);
  if (!phase.startsWith("own")) return;
  askTwice("companion/advice", { token: state.token }, notify, () => shown === state && corrected === null, (advice) => {
    if (advice.stale) show(advice);
    if (!advice.moves) return;
    fill(byId("tip"), box("panel", ...adviceParts(advice)));
    byId("tip").dataset.basis = advice.basis;
    drawRatings(advice, (action) => [...document.querySelectorAll(`#hand [data-card="${action.split(" ")[1]}"]`)]);
  });
}

function show(next) {
  state = next;
  const { game } = state;
  byId("board").hidden = byId("sheet").hidden = !game;
  if (!game) return;
  const { phase, sheet, scene, allowed } = game;
  if (corrected >= sheet.results.length) corrected = null;
  shareGame(game.rules, sheet.names.length);
  byId("board").dataset.phase = corrected === null ? phase : "scores";
  byId("title").textContent = phase === "over" ? "Game over" : game.title;
  byId("undo").disabled = !game.canUndo;
  byId("stop").hidden = !allowed.includes("stop");
  fill(byId("seats"), [...sheet.names.keys()].map(seatChip));
  fill(byId("latest"), latestMove(), scene && box("stock", `Stock: ${scene.stock}${game.reshuffled ? ", reshuffled" : ""}`));
  fill(byId("hand"), hand());
  const [prompt, ...actions] = task();
  drawPrompt(prompt);
  // The buttons outlive a typed score, whose reply may come in the middle of a tap on one.
  const layout = JSON.stringify([prompt, actions.map((each) => each && each.outerHTML)]);
  if (byId("actions").dataset.layout !== layout) fill(byId("actions"), actions);
  byId("actions").dataset.layout = layout;
  drawPack(game.rules, game.wild, tapCard);
  drawTip();
  document.querySelector(".chip.moving")?.scrollIntoView({ block: "nearest" });
  drawSheet(byId("sheet"), sheet, { finished: sheet.results.length, seats: scene?.seats ?? [] }, correct);
}

async function setUp() {
  const [options, { games }] = await Promise.all([ask("options"), ask("companion/games")]);
  if (options.error) return notify(options.error);
  const resume = (name) => async () => {
    const error = await send("resume", () => ({ name }));
    byId("setup-error").textContent = error ?? "";
    if (!error) byId("setup").close();
  };
  fill(byId("earlier-games"), games.map(({ name, about }) => element("button", { type: "button", onclick: resume(name) }, about)));
  byId("earlier").hidden = games.length === 0;
  showSeating(state.game?.sheet.names ?? [], state.game ? state.game.seat : 0);
  const note = state.game ? `This puts your game aside. ${state.trouble ? "It will be lost." : "You can go back to it from this form."}` : "";
  openSetup(options.presets, (state.game ?? sharedGame(options)).rules, note, (rules) => send("new", () => ({ rules, ...chosenSeating() })));
}

async function refresh() {
  await sending;
  const [before, reply] = [state, await ask("companion")];
  if (reply.token && state === before && reply.token !== state.token) show(reply);
  notify(reply.error);
}

ignoreDoubleTaps(byId("board"));
byId("new-game").onclick = setUp;
byId("undo").onclick = () => {
  document.activeElement.blur(); // Safari leaves the focus in a score, which would then not be redrawn
  send("undo");
};
byId("stop").onclick = step("stop");
addEventListener("focus", refresh);
await refresh();
document.body.ariaBusy = "false";
if (state.token && !state.game) setUp();
