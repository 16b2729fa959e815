// Elements and cards. Text only ever enters a page as text nodes.

const SUITS = {
  S: ["spades", "M12 1C9 6 2 9 2 14a5 5 0 0 0 9 3c0 3-1 5-3 6h8c-2-1-3-3-3-6a5 5 0 0 0 9-3c0-5-7-8-10-13z"],
  H: ["hearts", "M12 23C9 18 1 14 1 8a5.6 5.6 0 0 1 11-1.5A5.6 5.6 0 0 1 23 8c0 6-8 10-11 15z"],
  D: ["diamonds", "M12 0l9 12-9 12-9-12z"],
  C: ["clubs", "M12 1a5 5 0 0 0-4 8.3A5 5 0 1 0 11 16c0 4-1 6-3 7h8c-2-1-3-3-3-7a5 5 0 1 0 3-6.7A5 5 0 0 0 12 1z"],
  T: ["stars", "M12 0l3.1 8.5 8.9.4-7 5.6 2.4 8.7-7.4-5-7.4 5L7 14.5 0 8.9l8.9-.4z"],
};
const CROWN = "M1 5l6 6 5-9 5 9 6-6-2.5 16h-17z";
export const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const present = (child) => child !== null && child !== undefined && child !== false;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(present));
}

export const box = (className, ...children) => element("div", { className }, ...children);

function shape(outline) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS(svg.namespaceURI, "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

// `code` is null for a card's back. With `press`, the card is a button.
export function card(code, wild, press) {
  const node = press ? element("button", { onclick: press }) : element("span", { role: "img" });
  if (!code) {
    fill(node, shape(CROWN));
    return Object.assign(node, { className: "card back", ariaLabel: "hidden card" });
  }
  const [rank, suit] = code === "JK" ? ["JK", "J"] : [code.slice(0, -1), code.at(-1)];
  const isWild = code === "JK" || rank === RANKS[wild - 1];
  fill(node, element("b", {}, rank), shape(SUITS[suit]?.[1] ?? CROWN), isWild && element("i", {}, "wild"));
  node.className = `card suit-${suit}${isWild ? " wild" : ""}`;
  node.ariaLabel = (SUITS[suit] ? `${rank} of ${SUITS[suit][0]}` : "joker") + (isWild ? ", wild" : "");
  node.dataset.card = code;
  return node;
}

// Our own sentences, in which a card is its code in square brackets. Never give it a user's text.
export function worded(sentence, wild) {
  return sentence.split(/\[(\w+)\]/).map((part, place) => (place % 2 ? card(part, wild) : part));
}

export const facts = (sentences, wild) =>
  element("ul", { className: "facts worded" }, sentences.map((each) => element("li", {}, worded(each, wild))));

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const signed = (value) => (value <= -0.05 ? "−" : "+") + Math.abs(value).toFixed(1);
