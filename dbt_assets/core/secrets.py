"""The values that must never be shown or stored."""

SECRET_PREFIX = "DBT_ENV_SECRET_"
MASK = "*****"

_known: set[str] = set()


def remember(value: object) -> None:
    if value is not None and str(value).strip():
        _known.add(str(value))


def scrub(text: str, shortest: int = 0) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, MASK)
    return text
