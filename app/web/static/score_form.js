// A round's scores, to type or to have counted.
import { box, element, fill } from "./cards.js";

// `type` gets a seat and its points, which are null for none. `count` gets a seat, and is left out for a finished round.
export function drawScoreForm(root, { sheet, totals, dealer, penalties }, round, scores, type, count) {
  const row = (seat) => {
    const input = element("input", { inputMode: "numeric", pattern: "-?[0-9]{0,5}", maxLength: 5, enterKeyHint: "next", ariaLabel: `Points of ${sheet.names[seat]}` });
    // A correction has a score to lose, so it waits until the number is whole.
    input[count ? "oninput" : "onchange"] = () => type(seat, input.validity.valid && /\d/.test(input.value) ? Number(input.value) : null);
    input.onkeydown = ({ key }) => {
      if (key !== "Enter") return;
      input.blur();
      node.nextSibling?.querySelector("input").focus();
    };
    const tags = count && [seat === dealer && box("tag plain", "deals"), penalties[seat] > 0 && box("tag warning", `+${penalties[seat]} penalty`)];
    const name = box("", element("strong", {}, sheet.shortNames[seat]), tags);
    const node = box("score", name, element("span", { className: "total" }), input, count && element("button", { onclick: () => count(seat) }, "Count"));
    node.dataset.seat = seat;
    return node;
  };
  // The fields stay while they are typed in, or a phone would close its keyboard.
  const key = JSON.stringify([sheet.names, round, dealer, penalties, Object.keys(scores), Boolean(count)]);
  if (root.firstChild?.dataset.key !== key) fill(root, box("scores", Object.keys(scores).map(Number).map(row)));
  root.firstChild.dataset.key = key;
  for (const node of root.firstChild.children) {
    const [input, { seat }] = [node.querySelector("input"), node.dataset];
    const added = count && round < sheet.rounds.length ? (scores[seat] ?? 0) + penalties[seat] : 0;
    node.querySelector(".total").textContent = `total ${totals[seat] + added}`;
    if (input !== document.activeElement) input.value = scores[seat] ?? "";
  }
}
