// Draws one seat's review (see review.py).
import { RANKS, box, capital, card, counted, element, facts, signed, worded } from "./cards.js";

const MISTAKES_UNFOLDED = 8;

export function costText({ loss, uncertainty }) {
  return `${loss.toFixed(1)}${uncertainty ? ` ± ${uncertainty.toFixed(1)}` : ""} points`;
}

// What a gap is made of (see gaps.py). `own` labels the mover's points.
export function gapTable(gap, better, worse, wild, own) {
  const heading = ({ action }) => element("th", {}, worded(action.replace(/ (\w+)/, " [$1]").replace("discard ", ""), wild));
  const row = (title, ...cells) => element("tr", {}, element("th", {}, title), cells.map((text) => element("td", {}, text)));
  const figures = (key, write) => [gap.better, gap.worse].map((side) => (typeof side?.[key] === "number" ? write(side[key]) : ""));
  const pointsRow = (key, title) => {
    const shown = figures(key, (points) => points.toFixed(1));
    return (shown[0] !== "" || gap[key] !== 0) && row(title, ...shown, signed(gap[key]));
  };
  const outs = figures("out_first", (chance) => `${Math.round(100 * chance)}%`);
  if (!gap.better && gap.own === 0 && gap.rivals === 0) return null; // it is all opinion
  return element(
    "table",
    { className: "gap worded" },
    element("tr", {}, element("th"), heading(better), heading(worse), element("th", {}, "gap")),
    outs[0] !== "" && row("Out first", ...outs, ""),
    pointsRow("own", own),
    pointsRow("rivals", "Others' points"),
    gap.opinion !== 0 && row("Master's opinion", "", "", signed(gap.opinion)),
    Object.assign(row("In all", "", "", signed(gap.points)), { className: "sum" }),
  );
}

export function explanation({ played, better, wild, why, gap }) {
  const side = (label, className, move) => [
    element("h3", { className: `worded ${className}` }, `${label}: `, worded(move.words, wild)),
    facts(move.facts, wild),
  ];
  const reasons = element("p", { className: "why worded" }, worded(why, wild));
  return [reasons, gapTable(gap, better, played, wild, "Own points"), ...side("Played", "played", played), ...side("Better", "better", better)];
}

function plot(rounds) {
  const values = rounds.flatMap(({ luck, play }) => [luck, play]);
  const [high, low] = [Math.max(5, ...values), Math.min(-5, ...values)];
  const percent = (points) => `${(100 * points) / (high - low)}%`;
  const bar = (kind, value) => {
    const node = box(`bar ${kind}`);
    Object.assign(node.style, { height: percent(Math.abs(value)), bottom: percent(Math.min(value, 0) - low) });
    return node;
  };
  const zero = box("zero", "0");
  zero.style.bottom = percent(-low);
  const column = ({ cards, luck, play }) => {
    const title = `${RANKS[cards - 1]}s wild: luck ${signed(luck)}, play ${signed(play)}`;
    const label = element("span", {}, `${RANKS[cards - 1]}s`);
    return element("div", { className: "round", role: "img", title, ariaLabel: title }, bar("luck", luck), bar("play", play), label);
  };
  const ends = [box("high", signed(high).slice(0, -2)), box("low", signed(low).slice(0, -2))];
  return box("plot", ends, zero, rounds.map(column));
}

const say = (...texts) => element("p", {}, texts.filter(Boolean).join(" "));

function mistakeLine(mistake, place) {
  const { played, better, wild, title } = mistake;
  return [element("b", {}, costText(mistake)), ...worded(`${place}. ${title}. ${capital(played.words)}. Better: ${better.words}.`, wild)];
}

// The lessons and the mistakes. `entry` draws one mistake.
function findings(seat, searched, entry) {
  const kind = ({ title, points, advice }) => element("li", {}, element("b", {}, `${title}: ${points.toFixed(1)} points.`), ` ${advice}`);
  const folded = seat.mistakes.slice(MISTAKES_UNFOLDED);
  const count = seat.mistake_count;
  const master = "master, the strongest of the quick built-in bots";
  return [
    seat.kinds.length > 0 && [element("h3", {}, "What to work on"), element("ul", { className: "kinds" }, seat.kinds.map(kind))],
    element("h3", {}, "Mistakes, costliest first"),
    say(
      `Against the coach's choices, the moves gave up about ${seat.lost.toFixed(1)} points in all.`,
      count ? `${counted(count, "move")} clearly lost points.` : "No move was clearly wrong.",
      count > 0 && "Each is judged on what the player knew then, with a 95% range unless it was counted exactly.",
      searched && `The coach weighs playouts of the round against the opinion of ${master}.`,
      !searched && `This is the first opinion of ${master}. fivecrowns replay --analyse refines it by search, and finds smaller mistakes.`,
    ),
    element("ol", {}, seat.mistakes.slice(0, MISTAKES_UNFOLDED).map(entry)),
    folded.length > 0 && element("details", {}, element("summary", {}, `${folded.length} more`), element("ol", {}, folded.map(entry))),
  ];
}

// `linkTo` gives the address of a mistake's position.
export function seatReview(seat, title, searched, linkTo) {
  const figure = (key, label) => box(`figure ${key}`, element("b", {}, signed(seat[key])), label);
  const entry = (mistake) => {
    const line = mistakeLine(mistake, `Round ${mistake.round}, move ${mistake.move}`);
    return element("li", {}, element("a", { className: "button worded", href: linkTo(mistake) }, line));
  };
  return element(
    "section",
    { className: "panel review" },
    element("h2", {}, title),
    seat.faulted && say("This bot failed. Its later moves were random's, so they and their rounds are left out."),
    seat.rounds.length > 0 && [
      box("figures", figure("margin", "margin"), "=", figure("luck", "luck"), "+", figure("play", "play")),
      say("The margin is the others' mean points minus this seat's, so higher is better. Luck is what the cards gave. Play is the rest: everyone's moves, and some luck that could not be measured."),
      seat.against_random && say("A rival failed and random played on for it, which flatters the margin and the play."),
      plot(seat.rounds),
    ],
    findings(seat, searched, entry),
  );
}

// The review of moves that have no replay, so each mistake unfolds to show its position.
export function movesReview(found) {
  const entry = (mistake) => {
    const { hand, top_discard: top, wild, round, played } = mistake;
    const isPickUp = ["draw", "take"].includes(played.action);
    const position = element("p", { className: "worded" }, "You held ", hand.map((code) => card(code, wild)), isPickUp && [", with ", card(top, wild), " on the pile"], ".");
    const summary = element("summary", { className: "worded" }, mistakeLine(mistake, `Round ${round}`));
    return element("li", {}, element("details", {}, summary, position, explanation(mistake)));
  };
  return element("section", { className: "review" }, findings(found, true, entry));
}
