"""The ways that people write "spam" and "not spam"."""

import re
import unicodedata
from typing import Any

from nearkin.errors import NearkinError

_YES, _NO = ("1", "1.0", "true", "yes", "y"), ("0", "0.0", "false", "no", "n")
_SPAM, _HAM = (
    {"spam", "junk", "垃圾", "垃圾邮件", "垃圾短信"},
    {"ham", "normal", "good", "legit", "legitimate", "正常", "正常邮件", "正常短信"},
)
_NEGATED = re.compile(r"(?:^|[\W_])no[nt]?[\W_]*(?:spam|junk)")


def named_label(name: str) -> bool | None:
    """Whether a name such as "Junk", "easy_ham_2" or "not spam" means spam; None if it does not say."""
    if _NEGATED.search(name.casefold()):
        return False
    words = set(re.split(r"[\W\d_]+", name.casefold()))
    return None if bool(words & _SPAM) == bool(words & _HAM) else bool(words & _SPAM)


def read_label(label: Any) -> bool | None:
    text = unicodedata.normalize("NFKC", str(label)).strip().casefold()
    return True if text in _YES else False if text in _NO else named_label(text) if len(text.split()) <= 2 else None


def is_spam_label(label: Any) -> bool:
    if (is_spam := read_label(label)) is None:
        raise NearkinError(f"the label {label!r} is neither spam (True, 1) nor ham (False, 0)")
    return is_spam
