"""Encrypted reasoning state, which only the same account and model can replay."""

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

    def issue(self) -> str:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = _CIPHER.encrypt(nonce, bytes(_STATE_BYTES), self._owner)
        return base64.urlsafe_b64encode(nonce + sealed).decode()

    def accepts(self, content: str) -> bool:
        try:
            data = base64.b64decode(content, b"-_", validate=True)
            _CIPHER.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], self._owner)
        except (ValueError, InvalidTag):
            return False
        return True
