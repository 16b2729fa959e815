// The companion's link to its server: taps go out in order and exactly once, and other phones' come in.
import { ask, askUntilAnswered, every, showNotice } from "./server.js";

const MOVED_ON = "The game had moved on, so that tap was not entered.";
const MAY_HAVE_MOVED_ON = "The game has moved on. Check that your last tap is there.";
const ANOTHER_GAME = "Someone has opened another game, or deleted the one that was here.";
const RETRYING = "The server does not answer, so your last entry is not saved yet. Trying again…";

// `show` is called for each new state. `refused` gets the server's error, and the fields that it refused.
export function connect(show, refused) {
  const link = { state: { token: null, game: null }, send, sendScore, whileBusy, accept, notify, refresh };
  let sending = Promise.resolve();
  let [waiting, failures] = [0, 0];
  let isCutOff = false;

  function notify(...messages) {
    showNotice(...messages, link.state.trouble);
  }

  function accept(state) {
    link.state = state;
    show();
  }

  async function deliver(verb, fields) {
    let wasRepeated = false;
    const onTrouble = (why, isLost) => {
      wasRepeated ||= isLost;
      notify(isLost ? RETRYING : why);
    };
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    const reply = await askUntilAnswered(`companion/${verb}`, { token: link.state.token, id, ...fields }, onTrouble);
    const stale = reply.stale && (wasRepeated ? MAY_HAVE_MOVED_ON : MOVED_ON);
    if (reply.token) accept(reply);
    notify(stale);
    if (reply.error && verb === "step") refused(reply.error, fields);
    return reply.error || stale || undefined;
  }

  // The page counts as busy until `work`, which is a promise, has ended.
  async function whileBusy(work) {
    waiting += 1;
    document.body.ariaBusy = "true";
    try {
      return await work;
    } finally {
      waiting -= 1;
      document.body.ariaBusy = `${waiting > 0}`;
    }
  }

  // Taps wait their turn, and `fields` is asked only then, since a card means what the last tap left it to.
  // Those behind one that fails, or that has no fields, are dropped. Gives an error message, if there is one.
  function send(verb, fields = () => ({}), { outlastsFailures = false } = {}) {
    const failuresThen = failures;
    sending = sending.then(async () => {
      const isDropped = failures !== failuresThen && !outlastsFailures;
      const sent = !isDropped && fields();
      const error = sent ? await deliver(verb, sent) : "That tap was not entered.";
      if (error && !isDropped) failures += 1;
      return error;
    });
    return whileBusy(sending);
  }

  // A score names its round and seat, and its `token` names its game, so no earlier failure drops it.
  function sendScore(fields) {
    return send("step", () => fields, { outlastsFailures: true });
  }

  async function refresh() {
    const before = link.state;
    const reply = waiting === 0 && (await ask("companion"));
    if (!reply || waiting > 0 || link.state !== before) return;
    const hasChanged = Boolean(reply.token) && reply.token !== before.token;
    if (hasChanged) accept(reply);
    const isAnotherGame = hasChanged && Boolean(before.game) && reply.name !== before.name;
    if (isAnotherGame) notify(ANOTHER_GAME);
    else if (hasChanged || reply.error || isCutOff) notify(reply.error);
    isCutOff = Boolean(reply.error);
  }

  every(refresh);
  return link;
}
