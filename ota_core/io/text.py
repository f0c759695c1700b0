"""Foreign text, made safe to show."""


def printable(text: str) -> str:
    """Make foreign text safe for a terminal or a log line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
