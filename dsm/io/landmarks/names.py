"""Specimens' names in formats that have no quoting."""

import re
from urllib.parse import unquote

# Line breaks and other controls, padding, undecodable bytes, and what would read as an escape.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|^\s|\s$|%(?=[0-9A-Fa-f]{2})"


def escaped(name: str, reserved: re.Pattern[str]) -> str:
    """The name with the first character of anything `reserved` written as in a URL: "%4CM"."""
    pattern = f"(?s)(?=(?:{reserved.pattern})|{_UNSAFE})."
    return re.sub(pattern, _percent, name, flags=reserved.flags)


def restored(text: str, *reserved: re.Pattern[str]) -> str:
    """The name that `escaped` turned into this text, or else the text."""
    try:
        name = unquote(text, errors="surrogatepass")
    except UnicodeDecodeError:
        return text
    return name if any(escaped(name, each) == text for each in reserved) else text


def _percent(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))
