// Draws a scene (see scenes.py).
import { RANKS, box, card, counted, element, fill } from "./cards.js";

export function groups(layout, makeCard) {
  const melds = layout.melds.map((meld) => box("group meld", meld.map(makeCard)));
  return box("hand", melds, layout.loose.length > 0 && box("group", layout.loose.map(makeCard)));
}

export function lastMove({ picked, threw }, wild) {
  if (!picked) return box("move");
  const verb = threw?.kind === "declare" ? `declared${threw.falsely ? " falsely" : ""}` : "threw";
  const words = (text) => element("span", {}, text);
  return box(
    "move",
    picked.card ? [words("took"), card(picked.card, wild)] : words(threw ? "drew," : "drew"),
    threw && [words(verb), card(threw.card, wild)],
  );
}

function pointsText(scene, sheet, seat) {
  const { layout, scored, size, penalty } = scene.seats[seat];
  if (scored !== undefined) {
    return `+${scored}${penalty ? ` (${layout.points} from the cards)` : ""}, total ${totalsAfter(sheet, scene.finished)[seat]}`;
  }
  if (size <= scene.wild) return `${counted(layout.points, "point")} loose`;
  if (layout.points === 0 && scene.wentOut === null) return "can go out";
  return `lowest after a discard: ${counted(layout.points, "point")}`;
}

function nameplate(scene, sheet, seat, isOpen) {
  const { size, penalty, replaced } = scene.seats[seat];
  return box(
    "nameplate",
    element("strong", { title: sheet.names[seat] }, sheet.shortNames[seat]),
    replaced && box("tag warning", "random plays"),
    seat === scene.wentOut && box("tag", "out"),
    size === 0 && box("tag", "sits out"),
    penalty > 0 && box("tag warning", `+${penalty} penalty`),
    isOpen && size > 0 && box("points", pointsText(scene, sheet, seat)),
  );
}

function rival(scene, sheet, seat, isShown) {
  const isOpen = isShown || seat === scene.wentOut;
  const { layout, known, size } = scene.seats[seat];
  const makeCard = (code) => card(code, scene.wild);
  const backs = Array.from({ length: size - known.length }, () => makeCard(null));
  const hand = isOpen
    ? groups(layout, makeCard)
    : box("hand", known.length > 0 && box("group", known.map(makeCard)), backs.length > 0 && box("fan", backs));
  const node = box("seat", nameplate(scene, sheet, seat, isOpen), hand, lastMove(scene.seats[seat], scene.wild));
  node.classList.toggle("moving", seat === scene.player);
  node.classList.toggle("open", isOpen);
  return node;
}

function piles(scene, { draw, take }) {
  const stock = Object.assign(card(null, 0, draw), { id: "stock", ariaLabel: "stock" });
  const top = scene.top ? Object.assign(card(scene.top, scene.wild, take), { id: "top" }) : box("card empty");
  return box("piles", box("pile", stock, `Stock: ${scene.stock}`), box("pile", top, "Discard"));
}

const listed = (sheet, seats) => seats.map((seat) => sheet.shortNames[seat]).join(", ");
const seatsWhere = (scene, test) => [...scene.seats.keys()].filter((seat) => test(scene.seats[seat]));

function falseDeclarations(scene, sheet) {
  const seats = seatsWhere(scene, ({ threw }) => threw?.falsely);
  const cost = `${counted(sheet.falseDeclarePoints, "point")}${seats.length > 1 ? " each" : ""}`;
  return seats.length > 0 && box("banner warning", `${listed(sheet, seats)} declared falsely: ${cost}, and the hand is shown.`);
}

function announcement(scene, sheet) {
  const out = sheet.shortNames[scene.wentOut];
  if (scene.phase !== "scored") return scene.wentOut !== null && box("banner warning", `${out} went out. Last turn!`);
  if (!sheet.over || scene.finished < sheet.results.length) {
    return box("banner", scene.wentOut === null ? "Nobody went out within the turn limit." : `${out} went out.`);
  }
  const failed = seatsWhere(scene, ({ replaced }) => replaced);
  const forfeit = failed.length ? `${listed(sheet, failed)} failed, and so forfeited. ` : "";
  const winners = `Winner${sheet.winners.length > 1 ? "s" : ""}: ${listed(sheet, sheet.winners) || "nobody"}`;
  const totals = totalsAfter(sheet, scene.finished);
  const ranked = [...totals.keys()].sort((a, b) => totals[a] - totals[b]).map((seat) => `${sheet.shortNames[seat]}\u00a0${totals[seat]}`);
  return [box("banner", `Game over. ${forfeit}${winners}`), box("final", `Totals: ${ranked.join(", ")}`)];
}

function totalsAfter({ names, results, rounds }, finished) {
  const ordinary = results.slice(0, Math.min(finished, rounds.length));
  return names.map((_, seat) => ordinary.reduce((sum, { scores }) => sum + scores[seat], 0));
}

// Several are folded into one line, so that they leave room for the table.
export function faultList(faults) {
  const lines = faults.map((fault) => element("p", {}, fault));
  if (lines.length < 2) return lines[0];
  const wasOpen = Boolean(document.querySelector(".faults[open]"));
  return element("details", { className: "faults", open: wasOpen }, element("summary", {}, `${lines.length} bots failed, and so forfeited.`), lines);
}

// `seat` sits at the bottom. Options: open, status, controls, and the handlers draw, take and pick.
export function drawTable(root, scene, sheet, seat, options) {
  const count = scene.seats.length;
  const isOpen = Boolean(options.open) || scene.phase === "scored";
  const rivals = Array.from({ length: count - 1 }, (_, place) => (seat + 1 + place) % count);
  let { drawn } = scene.seats[seat];
  const ownCard = (code) => {
    const node = card(code, scene.wild, options.pick && (() => options.pick(node)));
    if (code === drawn) [drawn, node.className] = [null, `${node.className} drawn`];
    return node;
  };
  const own = box("seat own", nameplate(scene, sheet, seat, true), groups(scene.seats[seat].layout, ownCard));
  own.classList.toggle("moving", seat === scene.player);
  const news = box("news", falseDeclarations(scene, sheet), announcement(scene, sheet));
  const scrolled = root.querySelector(".rivals")?.scrollTop ?? 0;
  fill(
    root,
    element("h2", {}, scene.title),
    box("rivals", rivals.map((other) => rival(scene, sheet, other, isOpen))),
    box("middle", news.hasChildNodes() && news, scene.phase !== "scored" && piles(scene, options)),
    own,
    box("controls", element("p", { id: "status", role: "status", className: "worded" }, options.status), options.controls),
  );
  root.querySelector(".rivals").scrollTop = scrolled;
}

// Where a move of the seat to move is made: a pile, or each copy of a card in its hand.
export function placesOf(action) {
  const selector = { draw: "#stock", take: "#top" }[action] ?? `.moving .hand [data-card="${action.split(" ")[1]}"]`;
  return [...document.querySelectorAll(selector)];
}

// With `correct`, each finished round is a button that gives it the round.
export function drawSheet(root, sheet, scene, correct) {
  const results = sheet.results.slice(0, scene.finished);
  const row = (title, cells, className = "") => element("tr", { className }, element("th", {}, title), cells);
  const rows = Array.from({ length: Math.max(sheet.rounds.length, results.length) }, (_, round) => {
    const result = results[round];
    const cell = (_, seat) => {
      const text = result?.playing[seat] && `${result.scores[seat]}${result.penalties[seat] ? "*" : ""}`;
      return element("td", { className: result?.wentOut === seat ? "out" : "" }, text);
    };
    const rank = round < sheet.rounds.length ? `${RANKS[sheet.rounds[round] - 1]}s` : "tie";
    if (round < sheet.joined - 1) return null; // a game that was joined late has one row for these
    const title = round === sheet.joined - 1 ? `to ${rank}` : rank;
    if (!(result && correct)) return row(title, sheet.names.map(cell));
    const label = element("button", { ariaLabel: `Correct round ${round + 1}` }, title);
    return Object.assign(row(label, sheet.names.map(cell), "correctable"), { onclick: () => correct(round) });
  });
  const totals = totalsAfter(sheet, scene.finished);
  const heads = sheet.names.map((title, seat) => element("th", { title }, element("span", {}, sheet.shortNames[seat])));
  const table = element(
    "table",
    { className: sheet.names.length > 3 ? "crowded" : "" },
    row("Wild", heads, "heads"),
    rows,
    row("Total", totals.map((total) => element("td", {}, `${total}`)), "totals"),
  );
  const failed = seatsWhere(scene, ({ replaced }) => replaced);
  const notes = [
    "The lowest total wins.",
    correct && results.length > 0 && "Tap a round to correct it.",
    results.some(({ penalties }) => penalties.some(Boolean)) && "* includes the penalty for a false declaration.",
    failed.length > 0 && `${listed(sheet, failed)} failed and cannot win. The later points are random's.`,
  ];
  fill(root, element("h2", {}, "Score sheet"), table, element("p", {}, notes.filter(Boolean).join(" ")));
}
