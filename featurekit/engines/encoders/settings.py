"""What shapes an encoder's network, and what is known of it once it is converted."""

from msgspec import Struct


class Settings(Struct, frozen=True):
    layers: tuple[int, ...] | None
    pooling: str | None
    prefix: str | None
    trust_remote_code: bool


class Reading(Struct, frozen=True):
    tokenizer: str
    prefix: str
    usual_tokens: int
    most_tokens: int
    width: int
