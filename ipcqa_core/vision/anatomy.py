"""What a model looks for in a picture, and how. Both records are stored in its card."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Region:
    """What a question can be about."""

    name: str
    parts: tuple[str, ...] = ()  # whose patches it pools
    pin: str | None = None  # the part that stands for it
    least_parts: int = 1  # without a pin: how many must be in view


@dataclass(frozen=True)
class Anatomy:
    """The locator has a map for the subject, then one for each part. The first region is all of the subject."""

    parts: tuple[str, ...] = ()
    regions: tuple[Region, ...] = (Region("subject"),)
    head: tuple[str, ...] = ()  # heads tell two subjects apart
    eye: str | None = None  # and each head has one

    def maps_of(self, parts: tuple[str, ...]) -> list[int]:
        return [1 + self.parts.index(part) for part in parts]

    def region(self, name: str) -> int:
        return [region.name for region in self.regions].index(name)


@dataclass(frozen=True)
class Search:
    """How the subject is found on the locator's maps, which run from 0 to 1."""

    in_view: float = 0.4  # the peak of a part's map
    on_part: float = 0.3
    on_subject: float = 0.6  # share of the subject map's peak
    border: float = 0.43  # from the centre
    small: float = 0.14  # share of the view's area
    margin: float = 1.35  # around a closer look
    least_pixels: int = 64  # a closer look would show nothing new
    closer_looks: int = 2
    candidates: int = 2
    convincing: float = 0.45
    gap: int = 2  # patches between the pieces of one subject
    size_weight: float = 1.0  # parts that a size of e times is worth
    point_reach: float = 1.5  # patches around a map's peak
    seen_enough: float = 0.75  # share of the subject that CLIP's central square must hold
