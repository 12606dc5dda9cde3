"""Hashing. It loads OpenSSL, which most readings can do without."""


def sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()
