"""Drawing memories from conversations, by a chat model or by rules."""

from memspace_core.memory.extractors.contract import Extractor
from memspace_core.memory.extractors.flags import flags_of
from memspace_core.providers.models import ChatModel

__all__ = ["extractor_for", "flags_of"]


def extractor_for(chat: ChatModel | None, model: str | None = None) -> Extractor:
    """`model` is the integration's `chat_model`, which each result is then credited to."""
    # Imported here, since compiling their patterns would double the time of the API's imports.
    from memspace_core.memory.extractors.chat import ChatExtractor
    from memspace_core.memory.extractors.rules.extractor import RulesExtractor

    if chat is None:
        return RulesExtractor()
    return ChatExtractor(chat, f"chat:{model}" if model else "chat")
