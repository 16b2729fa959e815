// Draws a scene (see scenes.py). Text only ever enters the page as text nodes.

const SUITS = {
  S: ["spades", "M12 1C9 6 2 9 2 14a5 5 0 0 0 9 3c0 3-1 5-3 6h8c-2-1-3-3-3-6a5 5 0 0 0 9-3c0-5-7-8-10-13z"],
  H: ["hearts", "M12 23C9 18 1 14 1 8a5.6 5.6 0 0 1 11-1.5A5.6 5.6 0 0 1 23 8c0 6-8 10-11 15z"],
  D: ["diamonds", "M12 0l9 12-9 12-9-12z"],
  C: ["clubs", "M12 1a5 5 0 0 0-4 8.3A5 5 0 1 0 11 16c0 4-1 6-3 7h8c-2-1-3-3-3-7a5 5 0 1 0 3-6.7A5 5 0 0 0 12 1z"],
  T: ["stars", "M12 0l3.1 8.5 8.9.4-7 5.6 2.4 8.7-7.4-5-7.4 5L7 14.5 0 8.9l8.9-.4z"],
};
const CROWN = "M1 5l6 6 5-9 5 9 6-6-2.5 16h-17z";
const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const present = (child) => child !== null && child !== undefined && child !== false;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(present));
}

export const box = (className, ...children) => element("div", { className }, ...children);

function shape(outline) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS(svg.namespaceURI, "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

// `code` is null for a card's back. With `press`, the card is a button.
function card(code, wild, press) {
  const node = press ? element("button", { onclick: press }) : element("span", { role: "img" });
  if (!code) {
    fill(node, shape(CROWN));
    return Object.assign(node, { className: "card back", ariaLabel: "hidden card" });
  }
  const [rank, suit] = code === "JK" ? ["JK", "J"] : [code.slice(0, -1), code.at(-1)];
  const isWild = code === "JK" || rank === RANKS[wild - 1];
  fill(node, element("b", {}, rank), shape(SUITS[suit]?.[1] ?? CROWN), isWild && element("i", {}, "wild"));
  node.className = `card suit-${suit}${isWild ? " wild" : ""}`;
  node.ariaLabel = (SUITS[suit] ? `${rank} of ${SUITS[suit][0]}` : "joker") + (isWild ? ", wild" : "");
  node.dataset.card = code;
  return node;
}

function groups(layout, makeCard) {
  const melds = layout.melds.map((meld) => box("group meld", meld.map(makeCard)));
  return box("hand", melds, layout.loose.length > 0 && box("group", layout.loose.map(makeCard)));
}

function lastMove({ picked, threw }, wild) {
  if (!picked) return box("move", "No move yet");
  return box(
    "move",
    picked.card ? ["took", card(picked.card, wild)] : threw ? "drew, " : "drew",
    threw && [threw.kind === "declare" ? "declared" : "threw", card(threw.card, wild)],
  );
}

function nameplate(scene, sheet, seat, isOpen) {
  const { layout, scored, size } = scene.seats[seat];
  return box(
    "nameplate",
    element("strong", { title: sheet.names[seat] }, sheet.names[seat]),
    seat === scene.wentOut && box("tag", "out"),
    size === 0 && box("tag", "sits out"),
    isOpen && size > 0 && box("points", scored === undefined ? `${layout.points} loose` : `+${scored}`),
  );
}

function rival(scene, sheet, seat, isOpen) {
  const { layout, known, size } = scene.seats[seat];
  const makeCard = (code) => card(code, scene.wild);
  const backs = Array.from({ length: size - known.length }, () => makeCard(null));
  const hand = isOpen
    ? groups(layout, makeCard)
    : box("hand", known.length > 0 && box("group", known.map(makeCard)), box("fan", backs));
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

function announcement(scene, sheet) {
  const out = sheet.names[scene.wentOut];
  if (scene.phase !== "scored") return scene.wentOut !== null && box("banner warning", `${out} went out. Last turn!`);
  if (scene.finished === sheet.results.length && sheet.winners.length > 0) {
    const winners = sheet.winners.map((seat) => sheet.names[seat]).join(", ");
    return box("banner", `Game over. Winner${sheet.winners.length > 1 ? "s" : ""}: ${winners}`);
  }
  return box("banner", scene.wentOut === null ? "Nobody went out within the turn limit." : `${out} went out.`);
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
  fill(
    root,
    element("h2", {}, scene.title),
    box("rivals", rivals.map((other) => rival(scene, sheet, other, isOpen))),
    box("middle", announcement(scene, sheet), scene.phase !== "scored" && piles(scene, options)),
    own,
    box("controls", element("p", { id: "status", role: "status" }, options.status), options.controls),
  );
}

export function drawSheet(root, sheet, finished) {
  const results = sheet.results.slice(0, finished);
  const row = (title, cells, className = "") => element("tr", { className }, element("th", {}, title), cells);
  const rows = Array.from({ length: Math.max(sheet.rounds.length, finished) }, (_, round) => {
    const result = results[round];
    const cells = sheet.names.map((_, seat) =>
      element("td", { className: result?.wentOut === seat ? "out" : "" }, result?.playing[seat] && `${result.scores[seat]}`),
    );
    return row(round < sheet.rounds.length ? `${RANKS[sheet.rounds[round] - 1]}s` : "tie", cells);
  });
  const counted = results.slice(0, sheet.rounds.length);
  const totals = sheet.names.map((_, seat) => counted.reduce((sum, { scores }) => sum + scores[seat], 0));
  const heads = sheet.names.map((name) => element("th", { title: name }, element("span", {}, name)));
  const table = element(
    "table",
    { className: sheet.names.length > 3 ? "crowded" : "" },
    row("Wild", heads, "heads"),
    rows,
    row("Total", totals.map((total) => element("td", {}, `${total}`)), "totals"),
  );
  fill(root, element("h2", {}, "Score sheet"), table);
}
