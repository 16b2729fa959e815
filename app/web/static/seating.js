// The part of the form that says who sits at a real table.
import { byId, element, fill } from "./cards.js";
import { option, range } from "./server.js";

const MOST_PLAYERS = 8;
const typedNames = () => [...byId("names").children].map(({ value, placeholder }) => value.trim() || placeholder);

export function chosenSeating() {
  const [seat, dealer] = ["seat", "dealer"].map((id) => byId(id).value);
  return { names: typedNames(), seat: seat === "" ? null : Number(seat), dealer: Number(dealer) };
}

function showMenus(seat, dealer) {
  const seats = () => typedNames().map((name, place) => option(place, name));
  const last = typedNames().length - 1;
  fill(byId("seat"), seats(), option("", "Nobody: only keep score"));
  fill(byId("dealer"), seats());
  byId("seat").value = seat > last ? 0 : (seat ?? "");
  byId("dealer").value = Math.min(dealer ?? last, last);
}

export function showSeating(names, seat) {
  const count = byId("player-count");
  const showNames = (typed) => {
    const field = (number) => element("input", { value: typed[number - 1] ?? "", placeholder: `Player ${number}`, ariaLabel: `Player ${number}`, maxLength: 40 });
    fill(byId("names"), range(1, count.value).map(field));
  };
  fill(count, range(2, MOST_PLAYERS).map((number) => option(number)));
  count.value = Math.max(2, names.length);
  count.onchange = () => {
    showNames([...byId("names").children].map(({ value }) => value));
    showMenus(chosenSeating().seat);
  };
  byId("names").oninput = () => showMenus(chosenSeating().seat, chosenSeating().dealer);
  showNames(names.map((name) => name.replace(/^Player \d$/, "")));
  showMenus(seat);
}
