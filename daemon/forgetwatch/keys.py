"""Every key, derived from `secret_key`, and what each one is used for."""

import base64
import hashlib
import io
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic_core import from_json, to_json

_NONCE = 12


class Keys:
    def __init__(self, secret_key: str) -> None:
        def derive(purpose: str) -> bytes:
            info = f"forgetwatch {purpose} v1".encode()
            return HKDF(hashes.SHA256(), 32, salt=None, info=info).derive(secret_key.encode())

        self._digest = hashlib.blake2b(key=derive("digest"), digest_size=16)
        self._cipher = AESGCM(derive("seal"))
        self._signer = Ed25519PrivateKey.from_private_bytes(derive("sign"))
        self.fingerprint = derive("fingerprint")
        self.session = derive("session")
        self.public_key = base64.b64encode(self._signer.public_key().public_bytes_raw()).decode()

    def memory_key(self, target: str, memory_id: str) -> bytes:
        """What a request is looked up by, so that no table or index holds a raw memory ID."""
        digest = self._digest.copy()
        digest.update(f"{target}\0{memory_id}".encode(errors="surrogatepass"))
        return digest.digest()

    def digest(self, value: object) -> str:
        return self.memory_key("", json.dumps(value, sort_keys=True))[:8].hex()

    def seal(self, values: Iterable[object]) -> bytes:
        return self.seal_each([values])[0]

    def seal_each(self, several: Sequence[Iterable[object]]) -> list[bytes]:
        # Asking the system for a nonce takes as long as encrypting with it.
        nonces, encrypt = io.BytesIO(os.urandom(_NONCE * len(several))), self._cipher.encrypt
        return [
            (nonce := nonces.read(_NONCE)) + encrypt(nonce, to_json([*values]), None)
            for values in several
        ]

    def unseal(self, sealed: bytes) -> list[Any]:
        plain = self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], None)
        values: list[Any] = from_json(plain, cache_strings=False)
        return values

    def sign(self, message: bytes) -> str:
        return base64.b64encode(self._signer.sign(message)).decode()
