"""Seat a language model that is served behind an OpenAI-compatible URL. Run: pip install openai

The spec is examples/language_model.py:LanguageModel:url=http://127.0.0.1:8080/v1,model=NAME
Without `model`, it is the first that the server lists. Put any API key in LANGUAGE_MODEL_KEY.
A model is slow, so give it a longer time limit, as docs/programs.md shows.
"""

import os
import re
from typing import Any

import openai

import fivecrowns_env as fc

INSTRUCTIONS = (
    "You are playing a card game, and want the fewest points. Think briefly if you need to. "
    "End your reply with a line that holds one legal move, exactly as it is listed, and no more."
)


def move_in(reply: str, view: fc.View) -> int | None:
    """The legal move on the reply's last line, which may have a label, Markdown or a full stop."""
    lines = [line for line in reply.splitlines() if re.search(r"\w", line)] or [""]
    words = re.findall(r"[\w♠♥♦♣★]+", lines[-1].rpartition(":")[2])
    try:
        move = fc.action(" ".join(words))
    except fc.FiveCrownsError:
        return None
    return move if move in view.legal_actions else None


def opening_messages(view: fc.View) -> list[Any]:
    return [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": view.to_text()},
    ]


class LanguageModel:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8080/v1",
        model: str | None = None,
        attempts: int = 3,
        **settings: Any,
    ) -> None:
        """Other options, such as `temperature` and `max_tokens`, go to the server as they are."""
        key = os.environ.get("LANGUAGE_MODEL_KEY", "").strip() or "none"
        # The client waits and asks again when the server is busy.
        self.client = openai.OpenAI(base_url=url, api_key=key, max_retries=8)
        self.attempts, self.seed = attempts, 0
        served = [] if model is not None else self.client.models.list().data
        if model is None and not served:
            raise ValueError(f"{url} lists no models, so name one with model=NAME")
        self.settings = {
            "model": served[0].id if model is None else str(model),
            "extra_body": settings,
        }
        # Asking now refuses a wrong URL, key or option before any game, where it would be a fault.
        self.ask(opening_messages(fc.Game().view()))

    def ask(self, messages: list[Any]) -> Any:
        try:
            reply = self.client.chat.completions.create(
                messages=messages, seed=self.seed, **self.settings
            )
        except openai.APIStatusError as error:  # whose message leaves out the server's reason
            raise RuntimeError(f"HTTP {error.status_code}: {error.body}") from None
        return reply.choices[0]

    def reset(self, seed: int) -> None:
        self.seed = seed

    def act(self, view: fc.View) -> int:
        messages = opening_messages(view)
        legal, reply = ", ".join(map(fc.action_name, view.legal_actions)), ""
        for _ in range(self.attempts):
            choice = self.ask(messages)
            reply = choice.message.content or ""
            # A reply that was cut off can end with a move that it was only weighing.
            move = None if choice.finish_reason == "length" else move_in(reply, view)
            if move is not None:
                return move
            print(f"No legal move in {reply!a}")  # a tournament keeps this in the bot's log
            correction = f"That does not end with a legal move. Reply with just one of: {legal}"
            messages += [
                {"role": "assistant", "content": reply},
                {"role": "user", "content": correction},
            ]
        # A fault, and no move of our own choosing, so that the score is the model's alone.
        raise ValueError(f"no legal move in {self.attempts} replies, ending with {reply[-100:]!a}")
