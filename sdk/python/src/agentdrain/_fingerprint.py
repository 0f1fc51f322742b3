import hashlib
import json


def digest(arguments: object) -> str:
    """Returns the SHA-256 of bytes or text as they are, and of any other value as JSON with sorted keys."""
    if isinstance(arguments, bytes | bytearray | memoryview):
        return hashlib.sha256(bytes(arguments)).hexdigest()
    if not isinstance(arguments, str):
        try:
            arguments = json.dumps(
                arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
            )
        except (TypeError, ValueError) as error:
            raise TypeError(f"a fingerprint must be bytes, str or a value that JSON can hold: {error}") from None
    return digest(arguments.encode(errors="surrogatepass"))
