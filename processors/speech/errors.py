"""User-facing errors for the paid providers. The SDKs' messages can contain the API key, so none is passed on."""

from http import HTTPStatus

from memory.errors import ArgusError


def validate_api_key(provider: str, key: str | None) -> str:
    key = (key or "").strip()
    if not key:
        raise ArgusError(f"{provider} is chosen but has no key. Set voice.{provider.lower()}.api_key.")
    if not (key.isascii() and key.isprintable()):
        raise build_provider_error(provider, HTTPStatus.UNAUTHORIZED)
    return key


def build_provider_error(provider: str, status: int | None) -> ArgusError:
    """`status` is the HTTP status, or None if there was no response."""
    section = f"voice.{provider.lower()}"
    match status:
        case None:
            return ArgusError(
                f"{provider} cannot be reached. Check the connection; Argus tries again at the next turn."
            )
        case HTTPStatus.UNAUTHORIZED | HTTPStatus.FORBIDDEN:
            return ArgusError(f"{provider} refused the key. Check {section}.api_key.")
        case HTTPStatus.PAYMENT_REQUIRED:
            return ArgusError(f"The {provider} quota is spent. Add credit, or choose the local model in the settings.")
        case HTTPStatus.TOO_MANY_REQUESTS:
            return ArgusError(f"{provider} is limiting requests. Try again in a moment.")
        case _ if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return ArgusError(f"{provider} is having trouble (status {status}). Try again in a moment.")
    return ArgusError(f"{provider} refused the request (status {status}). Check {section} and the language.")
