"""Hashes, and random generators seeded by content, so that a row's result never depends on the other rows."""

import hashlib
import json
import random


def compute_hash(*key: object) -> str:
    """Return a hash of the JSON-serializable `key`, as 16 hexadecimal digits."""
    return hashlib.blake2b(json.dumps(key).encode(), digest_size=8).hexdigest()


def compute_content_hash(content: bytes) -> str:
    """Return the SHA-256 of the text `content` with LF line endings, since git may convert them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def create_rng(*key: object) -> random.Random:
    """Return a random generator that is seeded with the hash of `key`."""
    return random.Random(compute_hash(*key))
