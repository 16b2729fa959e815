// The kept games: each finished one leads to its review, and an unfinished one can be carried on.
import { box, byId, capital, element, signed } from "./cards.js";
import { TITLES } from "./presets.js";
import { ask, showNotice } from "./server.js";

const link = (href, text, properties) => element("a", { href, className: "button", ...properties }, text);

async function resume(name) {
  const { token } = await ask("state");
  const { error } = await ask("resume", { token, name }, showNotice);
  if (error) showNotice(capital(error));
  else location.assign("./");
}

function outcome(game) {
  const name = encodeURIComponent(game.name);
  if (game.over) {
    const result = `${game.won ? "Won" : "Lost"}, with a margin of ${signed(game.margin)}: luck ${signed(game.luck)}, play ${signed(game.play)}.${game.failed.length ? " Points that random lost count in these." : ""}`;
    const onclick = () => showNotice("Reviewing the game, which takes a few seconds…");
    const review = link(`games/${name}#show=review`, "Review", { className: "button primary", onclick });
    return [box("", result), box("controls", review, link(`api/record?name=${name}`, "Save the record", { download: "" }))];
  }
  const carryOn = game.atTable ? link("./", "At the table") : element("button", { onclick: () => resume(game.name) }, "Carry on");
  return [box("", `Unfinished. ${game.round}.`), game.whyNot ? box("", `${capital(game.whyNot)}.`) : box("controls", carryOn)];
}

function entry(game) {
  if (game.problem) return element("li", { className: "panel error" }, `This game cannot be opened: ${game.problem}`);
  const totals = game.names.map((name, seat) => `${name} ${game.totals[seat]}${game.failed.includes(seat) ? " (it failed and forfeited, and random played on)" : ""}`).join(", ");
  return element("li", { className: "panel" }, element("h2", {}, `${game.time}, ${TITLES[game.preset]}`), element("p", {}, totals), outcome(game));
}

async function showFrom(start) {
  byId("older").hidden = true;
  const { whereabouts, games, next, error } = await ask(`games/${start}`, undefined, showNotice);
  showNotice(error);
  if (error) return;
  byId("whereabouts").textContent = `${whereabouts}${start + games.length ? "" : " There are none yet."}`;
  byId("games").append(...games.map(entry));
  Object.assign(byId("older"), { hidden: next === null, onclick: () => showFrom(next) });
}

addEventListener("pageshow", ({ persisted }) => persisted && showNotice());
showFrom(0);
