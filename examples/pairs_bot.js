// A bot in JavaScript: it collects books, and throws its highest card with the fewest partners.
//
//   fivecrowns tournament --agents "cmd:node examples/pairs_bot.js" --agents random

const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const rank = (card) => RANKS.indexOf(card.slice(0, -1)) + 1; // 0 for a joker

function choose({ phase, hand, wild, discards }) {
  const isWild = (card) => card === "JK" || rank(card) === wild;
  const ofRank = (card) => hand.filter((other) => rank(other) === rank(card)).length;
  if (phase === "draw") {
    const top = discards.at(-1);
    return isWild(top) || ofRank(top) >= 2 ? "take" : "draw";
  }
  const worth = (card) => (isWild(card) ? 1000 : 20 * Math.min(ofRank(card), 3) - rank(card));
  return `discard ${hand.reduce((worst, card) => (worth(card) < worth(worst) ? card : worst))}`;
}

const reply = (message) => console.log(JSON.stringify(message));

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message = JSON.parse(line);
    if (message.type === "hello") reply({ protocol: 1 });
    if (message.type === "act") reply({ action: choose(message.view) });
  });
