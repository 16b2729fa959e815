import { byId, element, fill, worded } from "./cards.js";
import { TITLES, ask, showNotice } from "./server.js";

const { preset, wild, topics, error } = await ask("rules");
const topic = ([title, lines]) => [element("h3", {}, title), element("div", {}, worded(lines.join(" "), wild))];
showNotice(error);
if (!error) fill(byId("rules"), element("h2", {}, `${TITLES[preset]}, with the rules in force`), Object.entries(topics).map(topic));
