"""The choice of a Whisper model and of its language."""

from collections.abc import Container

from memory.errors import ArgusError
from processors.model_cache import ModelCache

DEFAULT_MODEL = "openai/whisper-base"
ENGLISH_MODEL = "openai/whisper-base.en"
"""As large as `DEFAULT_MODEL`, with a quarter fewer errors in English."""


def select_utterance_model(models: ModelCache, model: str, language: str) -> str:
    """Return `model`, or the English variant of the default unless the user supplies the default's weights."""
    is_english_default = model == DEFAULT_MODEL and language.partition("-")[0] == "en"
    return ENGLISH_MODEL if is_english_default and not models.find_local(model) else model


def get_language_code(language: str, supported_codes: Container[str]) -> str:
    if (code := language.partition("-")[0]) not in supported_codes:
        raise ArgusError(f"This Whisper model does not know the language {language!r}. Use a code such as en or de.")
    return code
