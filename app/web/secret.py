"""The secret that every address of the table begins with."""

import contextlib
import re
import secrets
from pathlib import Path

from fivecrowns_env._util.files import make_folder, read_text, replacing
from fivecrowns_env.app import console
from fivecrowns_env.errors import FileError


def new_secret() -> str:
    return secrets.token_hex(16)


def lasting_secret(path: Path) -> str:
    """The one in the file, which only its owner may read, or else a new one."""
    with contextlib.suppress(FileError):
        if re.fullmatch("[0-9a-f]{32}", secret := read_text(path, 1000).strip()):
            return secret
    secret = new_secret()
    try:
        make_folder(path.parent)
        path.unlink(missing_ok=True)  # or the new file would get its mode
        with replacing(path) as partial:
            partial.touch(0o600)
            partial.write_text(secret, encoding="ascii")
    except (FileError, OSError) as error:
        console.say(f"The table's address will change at the next start: {error}")
    return secret
