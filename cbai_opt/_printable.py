"""Users' text, made safe for a terminal."""


def printable(text: str) -> str:
    """Control characters, which a terminal would obey, are written as their escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
