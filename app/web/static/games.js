// The kept games, against bots and with real cards. Each can be reviewed or carried on, and deleted.
import { box, byId, capital, element, fill, signed } from "./cards.js";
import { TITLES } from "./presets.js";
import { movesReview } from "./review.js";
import { ask, askForReview, showNotice } from "./server.js";

const link = (href, text, properties) => element("a", { href, className: "button", ...properties }, text);
const control = (text, onclick, className = "") => element("button", { onclick, className }, text);
const prefixOf = (game) => (game.followed ? "companion/" : "");

async function resume(game) {
  const { token } = await ask(game.followed ? "companion" : "state");
  const { error } = await ask(`${prefixOf(game)}resume`, { token, name: game.name }, showNotice);
  if (error) showNotice(capital(error));
  else location.assign(game.followed ? "companion" : "./");
}

async function remove(game) {
  const which = game.problem ? "the damaged game" : `the game of ${game.names.join(", ")}`;
  if (!confirm(`Delete ${which}, last played at ${game.time}? That cannot be undone.`)) return;
  const { error } = await ask(`${prefixOf(game)}delete`, { name: game.name });
  if (error) return showNotice(capital(error));
  fill(byId("games"));
  showFrom(0);
}

// A followed game has no deal to replay, so its review opens in the list.
async function review(game, place) {
  const name = encodeURIComponent(game.name);
  const found = await askForReview(`${prefixOf(game)}review?name=${name}`, (text) => fill(place, text));
  if (found.error) return fill(place, capital(found.error));
  fill(place, game.followed && movesReview(found));
  if (!game.followed) location.assign(`games/${name}#show=review`);
}

// A sentence on how the game stands, and its controls.
function outcome(game, reviewButton) {
  if (game.followed) {
    const standing = game.over ? "Finished, with real cards." : `Unfinished, with real cards. ${game.round}.`;
    return [standing, game.moves > 0 && reviewButton, control(game.over ? "Open" : "Carry on", () => resume(game))];
  }
  if (game.over) {
    const result = `${game.won ? "Won" : "Lost"}, with a margin of ${signed(game.margin)}: luck ${signed(game.luck)}, play ${signed(game.play)}.${game.failed.length ? " Points that random lost count in these." : ""}`;
    return [result, reviewButton, link(`api/record?name=${encodeURIComponent(game.name)}`, "Save the record", { download: "" })];
  }
  if (game.whyNot) return [`Unfinished. ${game.round}. ${capital(game.whyNot)}.`];
  return [`Unfinished. ${game.round}.`, game.atTable ? link("./", "At the table") : control("Carry on", () => resume(game))];
}

function entry(game) {
  const deleteButton = control("Delete", () => remove(game), "delete");
  if (game.problem) return element("li", { className: "panel error" }, `This game cannot be opened: ${game.problem}`, box("controls", deleteButton));
  const totals = game.names.map((name, seat) => `${name} ${game.totals[seat]}${game.failed.includes(seat) ? " (it failed and forfeited, and random played on)" : ""}`).join(", ");
  const reviewed = element("div", { className: "reviewed", role: "status" });
  const [standing, ...controls] = outcome(game, control("Review", () => review(game, reviewed), "primary"));
  const title = element("h2", {}, `${game.time}, ${TITLES[game.preset]}`);
  return element("li", { className: "panel" }, title, element("p", {}, totals), box("", standing), box("controls", controls, deleteButton), reviewed);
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

showFrom(0);
