// The part of the form that says who sits at a real table, and where their game stands.
import { RANKS, byId, element, fill } from "./cards.js";
import { option, range } from "./server.js";
import { chosenRounds } from "./setup.js";

const MOST_PLAYERS = 8;
const typedNames = () => [...byId("names").children].map(({ value, placeholder }) => value.trim() || placeholder);
const typedTotals = () => [...byId("totals").querySelectorAll("input")].map(({ value }) => value);
let isDealerChosen = false; // until then, the last player deals

export function chosenSeating() {
  const [seat, dealer, round] = ["seat", "dealer", "round"].map((id) => byId(id).value);
  const totals = round > 0 ? typedTotals().map(Number) : null;
  return { names: typedNames(), seat: seat === "" ? null : Number(seat), dealer: Number(dealer), round: Number(round), totals };
}

function showMenus(seat) {
  const seats = () => typedNames().map((name, place) => option(place, name));
  const last = typedNames().length - 1;
  const dealer = isDealerChosen ? Math.min(byId("dealer").value, last) : last;
  fill(byId("seat"), seats(), option("", "Nobody: only keep score"));
  fill(byId("dealer"), seats());
  byId("seat").value = seat > last ? 0 : (seat ?? "");
  byId("dealer").value = dealer;
}

function showRound() {
  const [round, typed] = [Number(byId("round").value), typedTotals()];
  const title = (size, place) => `${place + 1}, with ${RANKS[size - 1] ?? size}s wild`;
  fill(byId("round"), chosenRounds().map((size, place) => option(place, title(size, place))));
  byId("round").value = round < chosenRounds().length ? round : 0;
  const field = (place) => element("input", { value: typed[place] ?? "", inputMode: "numeric", pattern: " *-?[0-9]{1,5} *", required: true });
  const total = (name, place) => element("label", {}, `${name}'s total so far`, field(place));
  fill(byId("totals"), byId("round").value > 0 && typedNames().map(total));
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
  byId("names").oninput = () => {
    showMenus(chosenSeating().seat);
    showRound();
  };
  isDealerChosen = false;
  byId("dealer").onchange = () => (isDealerChosen = true);
  byId("setup-form").onchange = ({ target }) => {
    // A typed field changes as it is left, and new fields would then lose the tap that left it.
    if (!target.closest("#names, #totals")) showRound();
  };
  showNames(names.map((name) => name.replace(/^Player \d$/, "")));
  showMenus(seat);
  fill(byId("round"));
  fill(byId("totals"));
  showRound();
}
