"""Encrypted reasoning state, which only the same account and model can replay. It holds its token count."""

import base64
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_STATE_BYTES = 720
_CIPHER = AESGCM(AESGCM.generate_key(128))


class Seal:
    def __init__(self, account: str, model: str) -> None:
        self._owner = f"{account}\n{model}".encode()

    def issue(self, tokens: int) -> str:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = _CIPHER.encrypt(nonce, tokens.to_bytes(_STATE_BYTES), self._owner)
        return base64.urlsafe_b64encode(nonce + sealed).decode()

    def tokens_in(self, content: str) -> int | None:
        """None if it is not this account's and model's, or is damaged."""
        try:
            data = base64.b64decode(content, b"-_", validate=True)
            return int.from_bytes(_CIPHER.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], self._owner))
        except (ValueError, InvalidTag):
            return None
