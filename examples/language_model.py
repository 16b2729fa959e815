"""Seat a language model that is served behind an OpenAI-compatible URL.

The spec is examples/language_model.py:LanguageModel:url=http://127.0.0.1:8080/v1,model=NAME
Without `model`, it is the first that the server lists. Put any API key in LANGUAGE_MODEL_KEY.
A model is slow, so give it a longer time limit, as docs/bots.md shows.
"""

import json
import os
import re
import urllib.error
import urllib.request
from typing import Any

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


class LanguageModel:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8080/v1",
        model: str | None = None,
        attempts: int = 3,
        temperature: float = 0.0,
        max_tokens: int = 1000,
    ) -> None:
        self.url, self.attempts, self.seed = url.rstrip("/"), attempts, 0
        # Asking now refuses a wrong URL or key before any game, where it would count as a fault.
        served = self.request("/models")["data"]
        if model is None and not served:
            raise ValueError(f"{self.url} lists no models, so name one with model=NAME")
        name = served[0]["id"] if model is None else str(model)
        self.settings = {"model": name, "temperature": temperature, "max_tokens": max_tokens}

    def reset(self, seed: int) -> None:
        self.seed = seed

    def act(self, view: fc.View) -> int:
        messages = [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": view.to_text()},
        ]
        legal, reply = ", ".join(map(fc.action_name, view.legal_actions)), ""
        for _ in range(self.attempts):
            question = self.settings | {"messages": messages, "seed": self.seed}
            choice = self.request("/chat/completions", question)["choices"][0]
            reply = choice["message"].get("content") or ""
            # A reply that was cut off can end with a move that it was only weighing.
            move = None if choice.get("finish_reason") == "length" else move_in(reply, view)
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

    def request(self, path: str, body: dict[str, Any] | None = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, content, headers)
        if key := os.environ.get("LANGUAGE_MODEL_KEY", "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urllib.request.urlopen(request, timeout=600) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                cause = f"HTTP {error.code}, {error.read(200).decode(errors='replace')!a}"
        except (OSError, ValueError) as error:
            cause = str(error)
        raise ConnectionError(f"no usable answer from {self.url}{path}: {cause}")
