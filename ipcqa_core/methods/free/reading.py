"""From terms to claims. A denial is kept apart from what it denies, so the two cannot get the same answer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ipcqa_core.methods.free.terms import Term, terms_of

HEADS = {"part", "kind", "scene", "posture", "fact", "side"}
MODIFIERS = {"colour", "quality", "number"}
UNKNOWN = {"other", "foreign", "unseen", "asking"}
WHOLE_SUBJECT = {"feather", "body"}


@dataclass
class Claim:
    """One thing, or without a `head` the subject, and what is said of it."""

    head: Term | None = None
    modifiers: list[Term] = field(default_factory=list)
    cues: set[str] = field(default_factory=set)  # the roles of the small words that lead up to it
    denied: bool = False

    @property
    def name(self) -> str:
        return self.head.name if self.head else ""

    @property
    def role(self) -> str:
        return self.head.role if self.head else ""

    def said(self, *roles: str) -> list[Term]:
        return [term for term in self.modifiers if term.role in roles]

    @property
    def partly(self) -> bool:
        return "some" in self.cues and bool(self.said("colour"))

    @property
    def key(self) -> frozenset[str]:
        """What its paraphrases have in common."""
        names = [self.name, *(term.name for term in self.modifiers), "some" * self.partly, "not" * self.denied]
        return frozenset(filter(None, names))

    def __str__(self) -> str:
        said = " ".join(term.text for term in self.modifiers if term.role != "colour")
        colours = " and ".join(term.text for term in self.said("colour"))
        article = "a" * ("a" in self.cues and bool(self.head))
        phrase = " ".join(
            filter(
                None, [said, colours, "on the" * (self.partly and self.role == "part"), self.head and self.head.text]
            )
        )
        start = "some" if self.partly else article + "n" * (bool(article) and phrase[0] in "aeiou")
        return " ".join(filter(None, ["not" * self.denied, start, phrase]))


@dataclass(frozen=True)
class Reading:
    claims: list[Claim]
    denied: bool  # as a whole
    either: bool  # one claim is enough
    answerable: bool  # a yes-or-no question about what a picture shows

    @property
    def key(self) -> frozenset[str]:
        return frozenset(["or"] * self.either).union(*(claim.key for claim in self.claims))

    def __str__(self) -> str:
        return (" or " if self.either else ", ").join(map(str, self.claims))


def read(text: str, names: Collection[str] = ()) -> Reading:
    """`names` are the kinds that a model knows beyond the word lists."""
    terms = terms_of(text, names)
    roles, clauses = {term.role for term in terms}, list(_clauses(terms))
    denials = [[term.role for term in clause if term.role in ("not", "no")] for clause in clauses]
    # "Not" covers the whole sentence, and so does "no" unless it is one of several.
    whole = [role for role in denials[0] if role == "not" or not any(denials[1:])]
    claims = []
    for number, clause in enumerate(clauses):
        own = _claims(clause)
        if own and (len(denials[number]) - (0 if number else len(whole))) % 2:
            own[-1].denied = True
        claims += own
    # "The bird" in "is the bird flying" only points at the subject.
    claims = [
        c for c in claims if c.role != "kind" or "the" not in c.cues or c.modifiers or c.cues & {"near", "see"}
    ] or claims
    if "or" in roles:  # "red or blue" is two claims
        claims = [Claim(c.head, said, c.cues, c.denied) for c in claims for said in [[m] for m in c.modifiers] or [[]]]
    denied = len(whole) % 2 == 1
    if len(claims) == 1 and claims[0].denied:
        claims[0].denied, denied = False, not denied
    choice = "or" in roles and not roles & {"have", "there", "see", "no", "not"}
    return Reading(
        claims, denied, "or" in roles, bool(claims) and not choice and not roles & {"asking", "unseen", "foreign"}
    )


def _clauses(terms: Sequence[Term]) -> Iterator[list[Term]]:
    clause: list[Term] = []
    for term, following in zip(terms, [*terms[1:], None], strict=False):
        among_modifiers = clause and following and {clause[-1].role, following.role} <= MODIFIERS
        if (
            term.role in ("and", "or", "with", "without")
            and not among_modifiers
            and any(t.role in HEADS | MODIFIERS for t in clause)
        ):
            yield clause
            clause = [t for t in clause if t.role in ("have", "there", "see") and term.role in ("and", "or")]
        clause.append(term._replace(role="have") if term.role in ("with", "without") else term)
        if term.role == "without":
            clause.append(term._replace(role="no"))
    yield clause


def _claims(clause: Sequence[Term]) -> list[Claim]:
    """A modifier belongs to the noun that follows it, or else to what the clause is about."""
    claims: list[Claim] = []
    waiting: list[Term] = []
    loose: list[Term] = []
    cues: set[str] = set()
    everywhere = {term.role for term in clause} & {"see", "some"}
    for term, following in zip(clause, [*clause[1:], None], strict=False):
        if term.role == "other" and term.name.endswith("ing") and following and following.role in ("a", "the", "near"):
            term = term._replace(role="near")  # "climbing a tree" is read as "at a tree"
        if term.role in MODIFIERS | UNKNOWN:
            waiting.append(term)
        elif term.role in HEADS:
            if term.role == "part" and "near" in cues and loose:  # "yellow on its wings"
                waiting, loose, cues = loose + waiting, [], cues | {"some"}
            elif term.role in ("posture", "fact", "side"):
                waiting, loose = [], loose + waiting
            if term.name != "background" or not claims:
                claims.append(Claim(term, waiting, cues | everywhere))
                waiting = []
            cues = cues - {"a", "the"}
        elif term.role not in ("and", "or", "not", "no"):
            waiting, loose = [], loose + waiting
            cues = cues - {"a", "the"} | {term.role} if term.role in ("a", "the") else cues | {term.role}
    if loose := loose + waiting:
        nouns = [c for c in claims if c.role in ("part", "kind", "scene") and "near" not in c.cues]
        if nouns and not ("have" in cues and nouns[-1].role == "kind" and "have" not in nouns[-1].cues):
            nouns[-1].modifiers += loose
        else:
            claims.insert(0, Claim(None, loose, cues | everywhere))
    for claim in claims:
        _settle(claim)
    placed = any(claim.role == "scene" and "near" in claim.cues for claim in claims)
    return [claim for claim in claims if not (placed and claim.role == "posture")]


def _settle(claim: Claim) -> None:
    """Makes the ways of speaking of the subject's own looks the same."""
    owned = bool(claim.cues & {"have", "there", "see"})
    if claim.name in WHOLE_SUBJECT and claim.said("colour") or (claim.name == "bird" and claim.modifiers):
        owned, claim.head = owned and claim.head is not None and claim.head.text == "feathers", None
    if claim.head is None and owned:
        claim.cues.add("some")
