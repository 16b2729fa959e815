// Draws one seat's review (see review.py).
import { RANKS, box, capital, counted, element, facts, signed, worded } from "./cards.js";

const MISTAKES_UNFOLDED = 8;

export function costText({ loss, uncertainty }) {
  return `${loss.toFixed(1)}${uncertainty ? ` ± ${uncertainty.toFixed(1)}` : ""} points`;
}

export function explanation({ played, better, wild, why }) {
  const side = (label, className, move) => [
    element("h3", { className: `worded ${className}` }, `${label}: `, worded(move.words, wild)),
    facts(move.facts, wild),
  ];
  return [...side("Played", "played", played), ...side("Better", "better", better), element("p", { className: "why" }, why)];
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

// `linkTo` gives the address of a mistake's position.
export function seatReview(seat, title, searched, linkTo) {
  const figure = (key, label) => box(`figure ${key}`, element("b", {}, signed(seat[key])), label);
  const entry = (mistake) => {
    const { round, move, played, better, wild } = mistake;
    const text = `Round ${round}, move ${move}. ${mistake.title}. ${capital(played.words)}. Better: ${better.words}.`;
    return element("li", {}, element("a", { className: "button worded", href: linkTo(mistake) }, element("b", {}, costText(mistake)), worded(text, wild)));
  };
  const kind = ({ title, points, advice }) => element("li", {}, element("b", {}, `${title}: ${points.toFixed(1)} points.`), ` ${advice}`);
  const folded = seat.mistakes.slice(MISTAKES_UNFOLDED);
  const count = seat.mistake_count;
  const found = count ? `${counted(count, "move")} clearly lost points.` : "No move was clearly wrong.";
  const say = (...texts) => element("p", {}, texts.filter(Boolean).join(" "));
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
    seat.kinds.length > 0 && [element("h3", {}, "What to work on"), element("ul", { className: "kinds" }, seat.kinds.map(kind))],
    element("h3", {}, "Mistakes, costliest first"),
    say(
      `Against master's choices, the moves gave up about ${counted(Math.max(0, Math.round(seat.lost)), "point")} in all.`,
      found,
      count > 0 && "Each is judged on what the player knew then, with a 95% range unless it was counted exactly.",
      !searched && "This is master's first opinion. fivecrowns replay --analyse refines it by search, and finds smaller mistakes.",
    ),
    element("ol", {}, seat.mistakes.slice(0, MISTAKES_UNFOLDED).map(entry)),
    folded.length > 0 && element("details", {}, element("summary", {}, `${folded.length} more`), element("ol", {}, folded.map(entry))),
  );
}
