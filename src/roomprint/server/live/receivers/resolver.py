"""Resolvable private addresses (Bluetooth Core Specification, Vol 3, Part H, 2.2.2).

An address is 3 random bytes r, whose top bits are 01, and then the last 3 bytes of AES-128(IRK, r padded with zeros).
"""

from collections.abc import Mapping
from functools import lru_cache

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


class Resolver:
    def __init__(self, irks: Mapping[str, bytes]) -> None:
        self.irks = irks
        # Apple's keychain and Android give a key's bytes in the opposite order to the specification.
        keys = [(device, key) for device, irk in irks.items() if irk for key in (irk, irk[::-1])]
        self._ciphers = [(device, Cipher(algorithms.AES(key), modes.ECB()).encryptor()) for device, key in keys]
        self.device = lru_cache(maxsize=1 << 15)(self._device)

    def _device(self, address: str) -> str | None:
        """Whose address this is."""
        octets = bytes.fromhex(address.replace(":", ""))
        if octets[0] >> 6 != 0b01:
            return None
        block = bytes(13) + octets[:3]
        return next((device for device, aes in self._ciphers if aes.update(block)[13:] == octets[3:]), None)
