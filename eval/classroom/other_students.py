"""Hide other students in what an author's own code said, such as a former partner's name."""

import itertools
import re
from collections.abc import Collection, Iterable

from fivecrowns_env.eval.classroom.exports import Student
from fivecrowns_env.eval.runs.entrants import without_ids

_WORDS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")  # with single spaces between them


class OtherStudents:
    """Everyone who has ever been in a class, apart from one entry's authors.

    Args:
        everyone: The class's students, past and present.
        authors: The entry's present authors.
    """

    def __init__(self, everyone: Iterable[Student], authors: Collection[Student]) -> None:
        own_names = {author.name.casefold() for author in authors}
        others = [student for student in everyone if student not in authors]
        names = {each.name for each in others if each.name.casefold() not in own_names}
        ids = {text for each in others for text in (each.id, each.email)}
        # The longest go first, since an address can hold an id, and one name another.
        self._ids = sorted(ids, key=len, reverse=True)
        self._names = sorted(filter(str.strip, names), key=len, reverse=True)
        self._joined_names = {name.casefold() for name in names}

    def hidden_in(self, text: str) -> str:
        """Hide these students in a text.

        Args:
            text: What an entry printed, or a text that quotes its code or names its files.

        Returns:
            The text with `***` for each name, id and address, as the export spelled it.
        """
        text = without_ids(text, self._ids)
        for name in self._names:
            text = re.sub(_name_pattern(name), "***", text, flags=re.IGNORECASE)
        return _WORDS.sub(self._without_joined_names, text)

    def _without_joined_names(self, words: re.Match[str]) -> str:
        """Hide each two neighbouring words that Canvas joins into a name, as `leeann`."""
        shown = words[0].split(" ")
        for index, (first, second) in enumerate(itertools.pairwise(words[0].casefold().split(" "))):
            if first + second in self._joined_names or second + first in self._joined_names:
                shown[index] = "***"
                shown[index + 1] = "***"
        return " ".join(shown)


def _name_pattern(name: str) -> str:
    """Match a whole name, also as a file's name has it: `Ann Lee`, `ann_lee` or `AnnLee`."""
    words = r"[\s_.-]*".join(re.escape(word) for word in name.split())
    letter = r"[^\W\d_]"
    return f"(?<!{letter}){words}(?!{letter})"
