// Follows a game with real cards. The server holds the game (see page_state.py); this page sends each tap.
import { adviceParts, askTwice, drawRatings } from "./advice.js";
import { box, byId, capital, card, counted, element, fill, worded } from "./cards.js";
import { connect } from "./companion_link.js";
import { askIfTaken, drawPack, drawProblem, drawPrompt, ignoreDoubleTaps } from "./keypad.js";
import { shareGame, sharedGame } from "./presets.js";
import { roundList } from "./round_list.js";
import { drawScoreForm, scoreBeingTyped } from "./score_form.js";
import { chosenSeating, showSeating } from "./seating.js";
import { ask, askUntilAnswered, button } from "./server.js";
import { openSetup } from "./setup.js";
import { drawSheet, groups, lastMove } from "./table.js";

const link = connect(show, refused);
const { notify, send, sendScore } = link;
const game = () => link.state.game;
const nameOf = (seat) => game().sheet.shortNames[seat];
const roundInPlay = () => game().sheet.results.length;

// What this page alone is doing, beside following the game. `name` is one of the keys of MODES.
let mode = null;
let drawnRound = null; // the game and the round that the page shows
let advisedToken = null;

function setMode(name, fields) {
  document.activeElement.blur(); // which sends a score that is being typed
  mode = name && { name, ...fields };
  show();
}

function refused(error, { kind }) {
  const namesNoPlayer = !["score", "amend", "next_round"].includes(kind);
  if (namesNoPlayer) drawProblem(error, game().wild);
  else notify(`${capital(error)}.`); // a name must stay text
}

const step = (kind, fields) => () => send("step", () => ({ kind, ...fields }));

// Enters a step, and goes to another mode unless it is refused.
async function stepThen(kind, fields, nextMode = null) {
  if (!(await step(kind, fields)())) setMode(nextMode);
}

// What is no whole number is never sent, so the server could only call it missing.
const withWholeScores = (goOn) => () => {
  document.activeElement.blur();
  const seat = document.querySelector(".score input:invalid")?.parentNode.dataset.seat;
  if (seat === undefined) goOn();
  else notify(`${nameOf(seat)}'s score must be a whole number.`);
};

const followCard = (code) =>
  send("step", () => {
    const { allowed, scene, phase, wild } = game();
    const isKeypadGone = ["own_discard", "scores"].includes(phase) || (phase === "own_draw" && mode?.name !== "drawing");
    if (isKeypadGone) return null;
    if (phase !== "rival_draw" || code !== scene.top) return { kind: allowed[0], card: code };
    askIfTaken(code, wild, nameOf(scene.player), "Threw", step("take"), step("discard", { card: code }));
    byId("actions").dataset.layout = "";
    return null;
  });

const correct = (fields) => stepThen("correct", { ...mode.chosen, ...fields }, "list");
const chooseEntry = (chosen) => setMode(chosen.part === "how" ? "how" : "card", { chosen });

// Each change is checked in turn, so that quick taps all count.
let counting = Promise.resolve();
function changeCount(change) {
  const counted = mode;
  counting = counting.then(async () => {
    const cards = change(counted.cards);
    const reply = await askUntilAnswered("companion/count", { round: counted.round, seat: counted.seat, cards }, notify);
    if (mode !== counted) return;
    notify();
    if (reply.error) return drawProblem(reply.error, game().wild);
    Object.assign(mode, { cards, layout: reply.layout });
    show();
  });
  link.whileBusy(counting);
}

async function finishCount() {
  await counting;
  if (mode?.name !== "count") return; // Cancel was tapped meanwhile
  const { round, seat, cards } = mode;
  if (cards.length === 0) setMode(null);
  else stepThen("hand", { round, seat, cards });
}

const primary = (id, text, onclick) => button(id, text, onclick, { className: "primary" });
const back = (name = null) => button("back", "Cancel", () => setMode(name));

// Each mode's `task` gives the prompt and its buttons, and `tap` takes a card from the keypad.
const MODES = {
  drawing: {
    task: () => ["Tap the card that you drew.", back()],
    tap: followCard,
    lastsWhile: () => game().phase === "own_draw",
  },
  lost: {
    task() {
      const { allowed, phase, scene } = game();
      const missed = phase.startsWith("rival") && button("missed", `Missed ${nameOf(scene.player)}`, () => stepThen(phase === "rival_draw" ? "miss" : "discard"));
      const myTurn = scene && button("my-turn", "It's my turn", () => setMode("myTurn"));
      const stop = allowed.includes("stop") && button("stop", "Score now", () => stepThen("stop"));
      return ["Skip one turn that you missed, jump to your own turn, or go to the scores.", missed, myTurn, stop, back()];
    },
  },
  myTurn: {
    task() {
      if (game().phase === "own_discard") return ["First tap the card in your hand that you threw on your last turn.", back()];
      return ["Tap the card that is now on top of the discard pile.", back()];
    },
    async tap(code) {
      await stepThen("my_turn", { card: code });
      if (!mode) notify("Check your hand. If you have changed a card meanwhile, correct it under Moves.");
    },
    lastsWhile: () => Boolean(game().scene),
  },
  list: { task: () => ["Tap a card to correct it, or “drew” or “took” to correct how that turn went. The later moves are kept.", primary("done", "Done", () => setMode(null))] },
  card: {
    task() {
      const { part, turn } = mode.chosen;
      const mayBeUnknown = part === "turned_up" || (part === "thrown" && game().entries.turns[turn].seat !== game().seat);
      return ["Tap the right card.", mayBeUnknown && button("unknown", "I didn't see it", () => correct({})), back("list")];
    },
    tap: (code) => correct({ card: code }),
  },
  how: {
    task() {
      const { turn } = mode.chosen;
      const entry = game().entries.turns[turn];
      const [isOwn, isManual] = [entry.seat === game().seat, game().rules.declare === "manual"];
      const drew = isOwn ? () => chooseEntry({ part: "draw", turn }) : () => correct({ part: "draw" });
      const [yes, no] = isManual ? ["Declared", "Didn't declare"] : ["Went out", "Wasn't out"];
      return [
        "What really happened on that turn?",
        entry.pick_up !== "draw" && button("drew", "Drew", drew),
        entry.pick_up !== "take" && button("took", "Took", () => correct({ part: "take" })),
        !isOwn && entry.pick_up !== "missed" && button("unknown", "Didn't see", () => correct({ part: "missed" })),
        entry.is_finished && (isManual || !isOwn) && button("lay-down", entry.lays_down ? no : yes, () => correct({ part: "lay_down" })),
        back("list"),
      ];
    },
  },
  count: {
    task: () => [`Tap ${nameOf(mode.seat)}'s cards, or only the loose ones: ${counted(mode.layout.points, "point")}.`, back(), primary("done", "Done", finishCount)],
    tap: (code) => changeCount((cards) => [...cards, code]),
  },
  amend: {
    task() {
      const title = mode.round === game().sheet.joined - 1 ? "the totals that you joined with" : `the scores of round ${mode.round + 1}`;
      return [`Correct ${title}.`, primary("done", "Done", withWholeScores(() => setMode(null)))];
    },
    lastsWhile: () => mode.round < roundInPlay(),
  },
};

function phaseTask() {
  const { phase, scene, wild, entries, showing, mayGoOut, rules, sheet } = game();
  const [mover, last] = [nameOf(scene?.player), scene && scene.wentOut !== null ? "Last turn. " : ""];
  const take = (text) => button("take", [`${text} `, card(scene.top, wild)], step("take"), { className: "worded" });
  const out = mayGoOut !== null && button("went-out", `${nameOf(mayGoOut)} ${rules.declare === "manual" ? "declared" : "went out"}`, step("go_out"));
  const lost = button("lost", "Lost track", () => setMode("lost"));
  const toggle = ({ target }) => (target.ariaPressed = `${target.ariaPressed !== "true"}`);
  const round = roundInPlay();
  const tasks = {
    deal: () => [`Tap the ${wild} cards that you were dealt. You have entered ${entries.dealt.length}.`, button("stop", "Score now", step("stop"))],
    turn_up: () => ["Tap the card that was turned up.", button("unknown", "I didn't see it", step("turn_up")), button("stop", "Score now", step("stop"))],
    own_top: () => [`${last}It is your turn. Tap the card on top of the discard pile.`, out, lost],
    own_draw: () => [`${last}Did you draw from the stock, or take the discard?`, button("drew", "I drew", () => setMode("drawing")), take("I took"), out, lost],
    own_discard() {
      if (rules.declare !== "manual" || last) return [`${last}Tap the card in your hand that you threw.`, lost];
      const canGoOut = scene.seats[scene.player].layout.points === 0;
      // The button is for the less likely of the two, and pressing it always does what it says.
      const off = { ariaPressed: "false" };
      if (canGoOut) return ["Tap the card that you threw as you declared. If you did not, press Not declaring first.", button("not-declaring", "Not declaring", toggle, off), lost];
      return ["Tap the card that you threw. If you declared, press Declaring first.", button("declaring", "Declaring", toggle, off), lost];
    },
    rival_draw: () => [`${last}If ${mover} drew, tap the card that they threw.`, take(`${mover} took`), out, lost],
    rival_discard: () => [`${last}Tap the card that ${mover} threw.`, lost],
    show: () => [`Tap the cards that ${nameOf(showing)} laid down. Skip those that are already shown above: ${wild - scene.seats[showing].known.length} to go.`, primary("done", "Skip", step("done"))],
    scores: () => [
      game().isOwnScoreAssumed ? "Type each score. Yours is that of the hand last entered, so check it." : "Type each score, or press Count and tap in the hand.",
      out,
      scene && button("my-turn", "It's my turn", () => setMode("myTurn")),
      primary("next-round", round + 1 >= sheet.rounds.length ? "Finish" : "Next round", withWholeScores(step("next_round", { round }))),
    ],
    over: () => ["", primary("again", "New game", setUp)],
  };
  return tasks[phase]();
}

function seatChip(seat) {
  const { scene, totals, dealer, wild, sheet, phase } = game();
  const own = scene?.seats[seat];
  const known = seat === game().seat ? [] : (own?.known ?? []);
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
  const { entries, scene, seat, wild } = game();
  const turn = entries?.turns.at(-1);
  if (!turn) return null;
  const who = turn.seat === seat ? "You" : nameOf(turn.seat);
  const threw = turn.is_finished && ["threw", card(turn.thrown, wild)];
  if (turn.pick_up === "missed") return [who, box("move", threw)];
  // The scene calls the take of an unseen card a draw, since it tells as little.
  if (turn.pick_up === "take" && !turn.picked_up) return [who, box("move", "took", card(null, wild), threw)];
  return [who, lastMove(scene.seats[turn.seat], wild)];
}

function hand() {
  const { phase, scene, seat, wild, entries } = game();
  const without = (code) => (cards) => cards.filter((_, place) => place !== cards.indexOf(code));
  if (mode?.name === "count") return groups(mode.layout, (code) => card(code, mode.wild, () => changeCount(without(code))));
  if (phase === "deal" || phase === "turn_up") return box("hand", entries.dealt.map((code) => card(code, wild, step("put_back", { card: code }))));
  if (phase === "show") return box("hand", entries.turns.at(-1).shown.map((code) => card(code, wild)));
  if (!scene || phase === "scores") return null;
  let { drawn } = scene.seats[seat];
  const isDeclaring = () => byId("declaring")?.ariaPressed === "true" || byId("not-declaring")?.ariaPressed === "false";
  const discard = (code) => () => step(isDeclaring() ? "declare" : "discard", { card: code })();
  return groups(scene.seats[seat].layout, (code) => {
    const node = card(code, wild, phase === "own_discard" && discard(code));
    if (code === drawn) {
      node.classList.add("drawn");
      drawn = null; // so that its twin is not marked too
    }
    return node;
  });
}

let advice = null; // for the position of `advisedToken`

function drawAdvice() {
  const { token } = link.state;
  if (advisedToken !== token) {
    [advisedToken, advice] = [token, null];
    const onTrouble = (why) => {
      if (!advice && byId("tip").dataset.basis === "waiting") fill(byId("tip"), box("panel", why));
    };
    askTwice("companion/advice", { token }, onTrouble, () => link.state.token === token, (reply) => {
      if (reply.stale) return link.accept(reply);
      advice = reply;
      if (byId("tip").dataset.basis) drawAdvice();
    });
  }
  byId("tip").dataset.basis = advice?.basis ?? "waiting";
  if (!advice?.moves) return fill(byId("tip"), box("panel", advice ? capital(advice.error) : "Thinking…"));
  fill(byId("tip"), box("panel", ...adviceParts(advice, nameOf)));
  drawRatings(advice, (action) => [...document.querySelectorAll(`#hand [data-card="${action.split(" ")[1]}"]`)]);
}

function drawScores() {
  const { sheet, scores, wild } = game();
  const round = mode?.round ?? roundInPlay();
  const { name, token } = link.state; // as they are now, in case another phone opens another game
  const save = (kind) => (seat, points) => sendScore({ kind, round, seat, points, token });
  if (mode?.name === "amend") {
    // As in the round in play, a field holds the points of the cards, and any penalty comes on top.
    const { scores: withPenalties, penalties, playing } = sheet.results[round];
    const old = withPenalties.map((points, seat) => points - penalties[seat]);
    const amend = (seat, points) => points !== null && save("amend")(seat, points + penalties[seat]);
    drawScoreForm(byId("tip"), link.state, round, Object.fromEntries([...old.entries()].filter(([seat]) => playing[seat])), amend);
  } else {
    const count = (seat) => setMode("count", { gameName: name, round, wild, seat, cards: [], layout: { points: 0, melds: [], loose: [] } });
    drawScoreForm(byId("tip"), link.state, round, scores, save("score"), count);
  }
}

// What the middle of the page holds. The style sheet hides whatever a screen has no use for.
function screenOf() {
  const screens = { list: "list", how: "list", card: "pick", count: "count", amend: "scores", drawing: "keys" };
  const { phase } = game();
  if (mode?.name === "myTurn" && phase !== "own_discard") return "keys";
  if (mode?.name === "lost" && phase !== "scores") return "choice";
  return screens[mode?.name] ?? phase;
}

function drawMiddle(screen) {
  const { sheet, totals } = game();
  const tip = byId("tip");
  tip.dataset.basis = "";
  if (screen === "own_draw" || screen === "own_discard") drawAdvice();
  else if (screen === "scores") drawScores();
  else if (screen === "list" || screen === "pick") {
    const scrolled = tip.querySelector(".entries") ? tip.scrollTop : Infinity;
    fill(tip, roundList(game(), nameOf, mode.chosen, chooseEntry));
    tip.scrollTop = Math.min(scrolled, tip.scrollHeight);
  } else if (screen === "over") {
    const ranked = [...totals.keys()].sort((a, b) => totals[a] - totals[b]);
    const standings = element("ol", { id: "standings" }, ranked.map((seat) => element("li", {}, `${sheet.names[seat]}: ${totals[seat]}`)));
    fill(tip, box("banner", `Winner${sheet.winners.length > 1 ? "s" : ""}: ${sheet.winners.map(nameOf).join(", ")}`), standings);
  } else fill(tip);
}

// A mode ends once another phone, or a step of this one, has taken away what it is about.
function isModeCurrent() {
  const turn = mode.chosen?.turn;
  const isThere = turn === undefined || turn < game().entries?.turns.length;
  const isSameRound = drawnRound === `${link.state.name} ${roundInPlay()}`;
  const isLateCount = mode.name === "count" && mode.gameName === link.state.name;
  return isThere && (isSameRound || isLateCount) && (MODES[mode.name].lastsWhile?.() ?? true);
}

function show() {
  byId("board").hidden = byId("sheet").hidden = !game();
  if (!game()) return;
  const { phase, sheet, scene, rules, entries } = game();
  // A score that is being typed stays in its field, even if another phone has closed its round.
  const typed = scoreBeingTyped();
  if (typed?.name === link.state.name && typed.round < roundInPlay() && !mode) return;
  if (mode && !isModeCurrent()) mode = null;
  drawnRound = `${link.state.name} ${roundInPlay()}`;
  shareGame(rules, sheet.names.length);
  const screen = screenOf();
  Object.assign(byId("board").dataset, { phase, screen });
  byId("title").textContent = phase === "over" ? "Game over" : game().title;
  byId("undo").disabled = !game().undo && mode?.name !== "count";
  byId("redo").hidden = !game().redo;
  byId("moves").hidden = !entries?.dealt.length;
  fill(byId("seats"), [...sheet.names.keys()].map(seatChip));
  fill(byId("latest"), latestMove(), scene && box("stock", `Stock: ${scene.stock}${scene.reshuffled ? ", reshuffled" : ""}`));
  fill(byId("hand"), hand());
  const [prompt, ...actions] = mode ? MODES[mode.name].task() : phaseTask();
  drawPrompt(prompt);
  // The buttons outlive a typed score or a counted card, whose reply may come in the middle of a tap on one.
  const layout = JSON.stringify([drawnRound, phase, mode?.name, mode?.chosen, actions.map((each) => each && each.outerHTML)]);
  if (byId("actions").dataset.layout !== layout) fill(byId("actions"), actions);
  byId("actions").dataset.layout = layout;
  drawPack(rules, mode?.wild ?? game().wild, (code) => (MODES[mode?.name]?.tap ?? followCard)(code));
  drawMiddle(screen);
  document.querySelector(".chip.moving")?.scrollIntoView({ block: "nearest" });
  document.querySelector(".entries .chosen")?.scrollIntoView({ block: "nearest" });
  drawSheet(byId("sheet"), sheet, { finished: sheet.results.length, seats: scene?.seats ?? [] }, (round) => {
    setMode("amend", { round });
    scrollTo(0, 0);
  });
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
  const note = game() ? `This puts your game aside. ${link.state.trouble ? "It will be lost." : "You can go back to it from this form."}` : "";
  openSetup(options.presets, (game() ?? sharedGame(options)).rules, note, (rules) => send("new", () => ({ rules, ...chosenSeating() })));
  showSeating(game()?.sheet.names ?? [], game() ? game().seat : 0);
}

// Undo and Redo say what they did, since it may lie in an earlier round or come from another phone.
async function travel(verb, heading, opposite) {
  setMode(null);
  if (await send(verb)) return;
  const deed = game()[opposite];
  if (!deed) return;
  let who = "";
  if (deed.seat !== null) who = deed.seat === game().seat ? "You " : `${nameOf(deed.seat)} `;
  notify(element("p", { className: "worded" }, `${heading}: ${who}`, worded(`${deed.words}.`, game().wild)));
}

// While a hand is counted, the last tap was one of its cards.
function undo() {
  if (mode?.name === "count") changeCount((cards) => cards.slice(0, -1));
  else travel("undo", "Undone", "redo");
}

ignoreDoubleTaps(byId("board"));
byId("new-game").onclick = setUp;
byId("undo").onclick = undo;
byId("redo").onclick = () => travel("redo", "Redone", "undo");
byId("moves").onclick = () => setMode(mode?.name === "list" ? null : "list");
await link.refresh();
document.body.ariaBusy = "false";
if (link.state.token && !game()) setUp();
