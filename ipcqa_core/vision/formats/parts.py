"""What a picture file is split into."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class ColourCodes(NamedTuple):
    """The numbers of ITU-T H.273, as in a cICP chunk or an nclx box."""

    primaries: int
    transfer: int
    full_range: bool = True


@dataclass(frozen=True)
class Parts:
    stream: bytes  # a file of the same format, for the decoder
    metadata: dict[str, Any] = field(default_factory=dict)  # under the keys of Pillow's `info`
    colour_codes: ColourCodes | None = None
    decoder_bytes_per_pixel: float = 4  # at its peak, with the decoded picture
    padded_stream: bytes | None = None  # decodes to other pixels than `stream` if that is cut off
