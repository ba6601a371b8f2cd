"""Normalizes students' names, and derives safe file names from them."""

import hashlib
import re
import unicodedata

from sdt.errors import InputError

MAX_NAME_LENGTH = 100


def normalize_name(text: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if not name:
        raise InputError("type a name or a student number first.")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"a name may have {MAX_NAME_LENGTH} characters at most, and {name[:20]}… has {len(name):,}."
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the name {name!r} contains a control character.")
    return name


def hash_name(name: str) -> str:
    """Return a case-insensitive hash of `name`."""
    return hashlib.sha256(name.casefold().encode()).hexdigest()[:10]


def build_file_stem(name: str) -> str:
    """Join the letters and digits of `name` with its hash, which prevents collisions."""
    return "-".join([*re.findall(r"[^\W_]+", name.casefold()[:40]), hash_name(name)])
