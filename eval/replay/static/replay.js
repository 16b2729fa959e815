import { byId, drawSheet, drawTable, element, fill } from "./table.js";

const { sheet, frames, mistakes } = JSON.parse(byId("game").textContent);
frames.forEach((frame, index) => {
  frame.seats = frame.seats.map((seat, place) => seat ?? frames[index - 1].seats[place]);
});
const position = Object.assign(byId("position"), { max: frames.length - 1 });
const frameOf = (move) => frames.findIndex((frame) => frame.move === move);
const cost = ({ loss, uncertainty }) => `${loss.toFixed(1)} ± ${uncertainty.toFixed(1)} points`;

function caption(frame, mistake) {
  if (frame.phase === "scored") return "The round is scored.";
  const name = sheet.names[frame.player];
  if (!frame.action) return `The record ends here, with ${name} to ${frame.phase}.`;
  const text = `Action ${frame.move + 1}: ${name} will ${frame.action}.`;
  return mistake ? `${text} That loses ${cost(mistake)}. Better: ${mistake.better}.` : text;
}

function show(index) {
  position.value = index;
  const frame = frames[position.valueAsNumber];
  const eyes = byId("eyes").value;
  const open = eyes === "all";
  // The verdict on a rival's move would give their cards away.
  const mistake = mistakes?.find(({ move, seat }) => move === frame.move && (open || `${seat}` === eyes));
  drawTable(byId("table"), frame, sheet, open ? 0 : Number(eyes), { open, status: caption(frame, mistake) });
  byId("status").classList.toggle("mistake", Boolean(mistake));
  drawSheet(byId("sheet"), sheet, frame.finished);
}

function step(way, isStop = () => true) {
  let index = position.valueAsNumber + way;
  while (frames[index + way] && !isStop(index)) index += way;
  show(index);
}

const beginsRound = (index) => frames[index - 1]?.phase === "scored";
const steps = [
  ["back", "ArrowLeft", () => step(-1)],
  ["forward", "ArrowRight", () => step(1)],
  ["round-back", "PageUp", () => step(-1, beginsRound)],
  ["round-forward", "PageDown", () => step(1, beginsRound)],
];
for (const [id, key, go] of steps) {
  byId(id).onclick = go;
  addEventListener("keydown", (event) => {
    if (event.key !== key || event.altKey || event.target.tagName === "SELECT") return;
    event.preventDefault();
    go();
  });
}
position.oninput = byId("eyes").onchange = () => show(position.valueAsNumber);

if (mistakes) {
  const entry = (mistake) => {
    const { seat, round, played, better, move } = mistake;
    const text = ` ${sheet.names[seat]}, round ${round + 1}: ${played}. Better: ${better}.`;
    const button = element("button", { onclick: () => show(frameOf(move)) }, element("b", {}, cost(mistake)), text);
    return element("li", {}, button);
  };
  const note = mistakes.length ? "Expected loss in the round's margin, with its 95% range." : "No move was clearly wrong.";
  fill(byId("mistakes"), element("h2", {}, "Costliest moves"), element("p", {}, note), element("ol", {}, mistakes.map(entry)));
  byId("mistakes").hidden = false;
}

const wanted = /^#move=(\d+)$/.exec(location.hash);
show(wanted ? Math.max(0, frameOf(Number(wanted[1]))) : 0);
