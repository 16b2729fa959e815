// The rules of the game that the person came from.
import { byId, capital, element, fill, worded } from "./cards.js";
import { gameMenu, shareGame, sharedGame } from "./presets.js";
import { ask, showNotice } from "./server.js";

async function show(rules, players) {
  const { wild, topics = {}, error } = await ask("rules", { rules, players });
  const topic = ([title, lines]) => [element("h3", {}, title), element("div", {}, worded(lines.join(" "), wild))];
  showNotice(error && capital(error));
  fill(byId("rules"), Object.entries(topics).map(topic));
  if (!error) shareGame(rules, players);
}

const options = await ask("options");
showNotice(options.error);
if (!options.error) {
  const { rules, players } = sharedGame(options);
  gameMenu(byId("preset"), options.presets, rules, (chosen) => show(chosen, players));
  show(rules, players);
}
