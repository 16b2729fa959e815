// A stored game. The address holds the seat and the position, so a reload or a link keeps them.
import { byId, element, fill, worded } from "./cards.js";
import { costText, explanation, seatReview } from "./review.js";
import { drawSheet, drawTable, faultList, placesOf } from "./table.js";

const { sheet, frames, faults, review } = JSON.parse(byId("game").textContent);
frames.forEach((frame, index) => {
  frame.seats = frame.seats.map((seat, place) => seat ?? frames[index - 1].seats[place]);
});
const position = Object.assign(byId("position"), { max: frames.length - 1 });
const eyes = byId("eyes");
const HEADINGS = { loss: "The worst loss of", losses: "One of the worst losses of", fault: "A fault of" };
let about = {};
let addressTimer;

const maySee = (seat) => eyes.value === "all" || eyes.value === `${seat}`;
// In a round that is still being played, the page holds only its viewer's cards.
const mayWatch = (frame) => (frame.viewer === undefined ? maySee(frame.player) : frame.viewer === frame.player);
const mistakes = new Map(review.seats.flatMap((seat) => seat.mistakes.map((each) => [each.move, each])));
const mistakeAt = (frame) => frame && mayWatch(frame) && mistakes.get(frame.move);
const frameOf = (move) => frames.findIndex((frame) => frame.move === move);
const address = (place) => `#${new URLSearchParams({ ...about, seat: eyes.value, ...place })}`;

function moveWords(frame) {
  const [verb, code] = frame.action.split(" ");
  if (verb === "draw") return "draw from the stock";
  return code ? `discard [${code}]${verb === "declare" ? " and declare" : ""}` : `take [${frame.top}]`;
}

function caption(frame, mistake) {
  if (frame.phase === "scored") return "The round is scored.";
  const own = sheet.shortNames[frame.player];
  const name = frame.seats[frame.player].replaced ? `random, in the place of ${own},` : own;
  const task = frame.phase === "draw" ? "pick up a card" : "discard";
  if (!frame.action) return `The record ends here. Next, ${own} must ${task}.`;
  // A rival's next move would name a card that is still hidden.
  if (!mayWatch(frame)) return `Move ${frame.move}: ${name} must ${task}.`;
  const verdict = mistake ? ` ${mistake.title}: that loses ${costText(mistake)}. Better: ${mistake.better.words}.` : "";
  return [`Move ${frame.move}: ${name} will `, ...worded(`${moveWords(frame)}.${verdict}`, frame.wild)];
}

function faultNotice(fault, frame) {
  const at = frameOf(fault.move);
  // A cause may name the bot's cards, which are public once their round is scored.
  const isPublic = frame && (at < 0 ? frame === frames.at(-1) : frame.finished > frames[at].finished);
  const cause = maySee(fault.seat) || isPublic ? `${fault.kind}: ${fault.cause}` : fault.kind;
  const moment = fault.betweenRounds ? `the end of round ${frames[at]?.finished}` : `move ${fault.move}`;
  const when = at < 0 ? "after the last move" : ["at ", element("a", { href: address({ at: fault.move }) }, moment)];
  const sequel = frames[at]?.action ? " From there, random played its seat." : "";
  return [`${sheet.shortNames[fault.seat]} failed `, when, `, and so forfeited (${cause}).${sequel}`];
}

function mark(node, className, sign) {
  node.classList.add(className);
  node.append(element("span", { className: `rating ${className}`, title: className }, sign));
}

function drawMarks() {
  const marked = [...frames.keys()].filter((index) => mistakeAt(frames[index]));
  const tick = (index) => {
    const node = element("i", { title: mistakeAt(frames[index]).title });
    node.style.left = `${(100 * index) / position.max}%`;
    return node;
  };
  fill(byId("marks"), marked.map(tick));
  const place = marked.indexOf(position.valueAsNumber) + 1;
  byId("next-mistake").disabled = marked.length === 0;
  byId("next-mistake").textContent = place ? `Mistake ${place}/${marked.length} ›` : "Next mistake ›";
}

function drawMoves(frame) {
  const [open, mistake] = [eyes.value === "all" && frame.viewer === undefined, mistakeAt(frame)];
  drawTable(byId("table"), frame, sheet, frame.viewer ?? (open ? 0 : Number(eyes.value)), { open, status: caption(frame, mistake) });
  drawMarks();
  drawSheet(byId("sheet"), sheet, frame);
  byId("verdict").hidden = !mistake;
  fill(byId("verdict"), mistake && [element("h2", {}, `${mistake.title}: ${costText(mistake)}`), ...explanation(mistake)]);
  if (!mistake) return;
  const [[played], [better]] = [mistake.played, mistake.better].map(({ action }) => placesOf(action));
  if (better !== played) mark(better, "better", "✓");
  mark(played, "played", "✗");
}

function drawReviews() {
  const draw = (seat) => seatReview(seat, sheet.names[seat.seat], review.searched, ({ move }) => address({ at: move }));
  fill(byId("review"), review.seats.filter(({ seat }) => maySee(seat)).map(draw));
}

function draw(reviewing) {
  const frame = frames[position.valueAsNumber];
  [byId("moves").hidden, byId("review").hidden] = [reviewing, !reviewing];
  [byId("show-moves").ariaPressed, byId("show-review").ariaPressed] = [`${!reviewing}`, `${reviewing}`];
  fill(byId("faults"), faultList(faults.map((fault) => faultNotice(fault, !reviewing && frame))));
  byId("closed").hidden = reviewing || frame.viewer === undefined || eyes.value === `${frame.viewer}`;
  byId("closed").textContent = `This round is still being played, so the page holds only the cards of ${sheet.shortNames[frame.viewer]}. fivecrowns replay --reveal shows the others.`;
  if (reviewing) return drawReviews();
  fill(byId("review"));
  drawMoves(frame);
}

function remember() {
  clearTimeout(addressTimer);
  const frame = frames[position.valueAsNumber];
  const place = frame.move ? { at: frame.move } : { round: frame.finished };
  history.replaceState(null, "", address(byId("review").hidden ? place : { ...place, show: "review" }));
}

function showFrame(index) {
  position.value = index;
  // A shorter frame would pull the page back up.
  document.body.style.minHeight = `${scrollY + innerHeight}px`;
  draw(false);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(remember, 200); // browsers limit how often an address may change
}

function followAddress() {
  clearTimeout(addressTimer);
  const given = new URLSearchParams(location.hash.slice(1));
  const [why, whose] = [given.get("why"), given.get("of")];
  const isAbout = Object.hasOwn(HEADINGS, why) && /^\d$/.test(whose) && whose < sheet.names.length;
  about = isAbout ? { why, of: whose } : {};
  byId("heading").textContent = isAbout ? `${HEADINGS[why]} ${sheet.shortNames[whose]}` : "Replay";
  eyes.value = given.get("seat") ?? whose;
  if (!eyes.value) eyes.value = `${frames.at(-1).viewer ?? 0}`;
  // The links of release 0.1 say `move`, and count from 0.
  const move = given.has("move") ? Number(given.get("move")) + 1 : Number(given.get("at"));
  const scored = frames.findIndex(({ phase, finished }) => phase === "scored" && `${finished}` === given.get("round"));
  const isPastTheEnd = move > 0 && frameOf(move) < 0;
  position.value = isPastTheEnd ? frames.length - 1 : Math.max(0, frameOf(move), scored);
  draw(given.get("show") === "review");
  if (move) byId("status")?.scrollIntoView({ block: "nearest" });
}

function step(way, isStop = () => true) {
  let index = position.valueAsNumber + way;
  while (frames[index + way] && !isStop(index)) index += way;
  showFrame(index);
}

// After the last comes the first.
function stepToMistake(way) {
  const order = frames.map((_, ahead) => (position.valueAsNumber + way * (ahead + 1) + frames.length) % frames.length);
  const index = order.find((each) => mistakeAt(frames[each]));
  if (index === undefined) return;
  showFrame(index);
  byId("status").scrollIntoView({ block: "nearest" });
}

const beginsRound = (index) => frames[index - 1]?.phase === "scored";
const STEPS = {
  ArrowLeft: ["back", () => step(-1)],
  ArrowRight: ["forward", () => step(1)],
  PageUp: ["round-back", () => step(-1, beginsRound)],
  PageDown: ["round-forward", () => step(1, beginsRound)],
  m: ["next-mistake", ({ shiftKey }) => stepToMistake(shiftKey ? -1 : 1)],
};
for (const [id, go] of Object.values(STEPS)) byId(id).onclick = go;
addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key === "M" ? "m" : event.key;
  // On the closed menu such keys would change the seat, and so show a rival's hand by accident.
  if (event.target === eyes && /^(Arrow|Page|Home|End|m$)/.test(key)) event.preventDefault();
  if (!STEPS[key] || (byId("moves").hidden && key !== "m")) return;
  event.preventDefault();
  STEPS[key][1](event);
});

function change(reviewing) {
  document.body.style.minHeight = "";
  draw(reviewing);
  remember();
}

position.oninput = () => showFrame(position.valueAsNumber);
eyes.onchange = () => change(!byId("review").hidden);
byId("show-moves").onclick = () => change(false);
byId("show-review").onclick = () => change(true);
addEventListener("hashchange", followAddress);
followAddress();
