// A round's scores, to type or to have counted. A number is sent only whole, when its field is left.
import { box, element, fill } from "./cards.js";

// The game's name and the round of a score that is being typed, or nothing.
export function scoreBeingTyped() {
  const form = document.querySelector(".scores:has(.draft input:focus)");
  return form && { name: form.dataset.name, round: Number(form.dataset.round) };
}

// Shows the saved number, unless the field holds a draft, which is then marked as not saved.
function settle(node) {
  const input = node.querySelector("input");
  if (!node.classList.contains("draft")) input.value = node.dataset.saved;
}

function scoreRow(seat, { sheet, dealer }, penalty, save, count) {
  const input = element("input", { inputMode: "numeric", pattern: " *-?[0-9]{0,5} *", enterKeyHint: "next", ariaLabel: `Points of ${sheet.names[seat]}` });
  const tags = [count && seat === dealer && box("tag plain", "deals"), penalty > 0 && box("tag warning", `+${penalty} penalty`)];
  const name = box("", element("strong", {}, sheet.shortNames[seat]), tags);
  const notes = [element("span", { className: "total" }), element("span", { className: "unsaved" }, "not saved yet")];
  const node = box("score", name, notes, input, count && element("button", { onclick: () => count(seat) }, "Count"));
  node.dataset.seat = seat;
  let edits = 0;
  input.oninput = () => {
    edits += 1;
    node.classList.add("draft");
  };
  input.onblur = async () => {
    const isLeft = document.activeElement !== input; // and not just hidden by another app
    if (!isLeft || !node.classList.contains("draft") || !input.validity.valid) return;
    const editsThen = edits;
    const error = await save(seat, /\d/.test(input.value) ? Number(input.value) : null);
    if (!error && edits === editsThen) node.classList.remove("draft");
    settle(node);
  };
  input.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    input.blur();
    node.nextSibling?.querySelector("input").focus();
  };
  return node;
}

// `save` gets a seat and its points, which are null for none, and resolves to the server's error, if any.
// `count` gets a seat, and is left out for a finished round.
export function drawScoreForm(root, { name, game }, round, scores, save, count) {
  const { sheet, totals, dealer } = game;
  const { penalties } = sheet.results[round] ?? game;
  // The fields stay while they are typed in, or a phone would close its keyboard.
  const key = JSON.stringify([name, sheet.names, round, dealer, penalties, Object.keys(scores), Boolean(count)]);
  if (root.firstChild?.dataset.key !== key) {
    fill(root, box("scores", Object.keys(scores).map((seat) => scoreRow(Number(seat), game, penalties[seat], save, count))));
    Object.assign(root.firstChild.dataset, { key, name, round });
  }
  for (const node of root.firstChild.children) {
    const { seat } = node.dataset;
    const added = count && round < sheet.rounds.length ? (scores[seat] ?? 0) + penalties[seat] : 0;
    node.querySelector(".total").textContent = `total ${totals[seat] + added}`;
    node.dataset.saved = scores[seat] ?? "";
    settle(node);
  }
}
