"""Keep a URL's password, and any token in its query, out of all that is shown or stored."""

import re
from typing import Any

_PASSWORD = re.compile(r"(?i)(https?://[^/?#:\[\s]*:)[^/?#\s]*@")
_QUERY = re.compile(r"""(?i)(https?://[^?#\s]*\?)([^#\s,'"]*)""")


def without_passwords(value: Any) -> Any:
    """Text, or any JSON value, with `***` for each password and each value of a query."""
    if isinstance(value, str):
        value = _QUERY.sub(lambda url: url[1] + re.sub(r"=[^&]+", "=***", url[2]), value)
        return _PASSWORD.sub(r"\1***@", value)
    if isinstance(value, dict):
        return {without_passwords(key): without_passwords(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_passwords(each) for each in value]
    return value
