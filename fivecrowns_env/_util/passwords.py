"""Keep the password of a URL out of all that is shown or stored."""

import re
from typing import Any

_PASSWORD = re.compile(r"(?i)(https?://[^/?#:\[\s]*:)[^/?#\s]*@")


def without_passwords(value: Any) -> Any:
    """Text, or any JSON value, with `***` for each password."""
    if isinstance(value, str):
        return _PASSWORD.sub(r"\1***@", value)
    if isinstance(value, dict):
        return {without_passwords(key): without_passwords(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_passwords(each) for each in value]
    return value
