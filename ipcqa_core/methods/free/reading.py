"""From terms to claims. A denial is kept apart from what it denies, so the two cannot get the same answer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ipcqa_core.methods.free.terms import Term, terms_of, with_article

HEADS = {"part", "kind", "scene", "posture", "fact", "side"}
MODIFIERS = {"colour", "quality", "number"}
UNKNOWN = {"other", "foreign", "unseen", "asking"}
PATTERNS = {"striped", "spotted", "ringed"}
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

    @property
    def text(self) -> str:
        return self.head.text if self.head else ""

    @property
    def beside(self) -> bool:
        """It need not be the subject: "is there a dog", as against "is it a dog"."""
        return bool(self.cues & {"there", "see", "near", "have", "some"})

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
        said = [term.name if term.name in PATTERNS else term.text for term in self.modifiers if term.role != "colour"]
        colours, spot = " and ".join(term.text for term in self.said("colour")), self.partly and not self.key & PATTERNS
        phrase = _joined("some" * spot, *said, colours, "on the" * (spot and self.role == "part"), self.text)
        return _joined("not" * self.denied, with_article(phrase) if "a" in self.cues and not spot else phrase)


def _joined(*pieces: str) -> str:
    return " ".join(filter(None, pieces))


@dataclass(frozen=True)
class Reading:
    claims: list[Claim]
    denied: bool  # as a whole
    either: bool  # one claim is enough
    answerable: bool  # a yes-or-no question about what a picture shows
    nuances: frozenset[str]  # words that no claim holds: "a person riding" is not "a person"

    @property
    def key(self) -> frozenset[str]:
        return self.nuances.union(["or"] * self.either, *(claim.key for claim in self.claims))

    def __str__(self) -> str:
        return (" or " if self.either else ", ").join(map(str, self.claims))


def read(text: str, names: Collection[str] = ()) -> Reading:
    """`names` are the kinds that a model knows beyond the word lists."""
    terms = terms_of(text, names)
    roles, clauses = {term.role for term in terms}, list(_clauses([term for term in terms if term.role != "nuance"]))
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
    choice = "or" in roles and not roles & {"have", "there", "see", "no", "not", "with", "without"}
    answerable = bool(claims) and not choice and not roles & {"asking", "unseen", "foreign"}
    verbs = {term.name for term in terms if term.role in ("near", "other") and term.name.endswith("ing")}
    nuances = frozenset(verbs | {term.name for term in terms if term.role == "nuance"})
    return Reading(claims, denied, "or" in roles, answerable, nuances)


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
    while clause and clause[-1].role == "near":  # what is left of "red on it"
        clause = clause[:-1]
    claims: list[Claim] = []
    waiting: list[Term] = []
    loose: list[Term] = []
    cues: set[str] = set()
    everywhere = {term.role for term in clause} & {"see", "some"}
    for previous, term, following in zip([None, *clause], clause, [*clause[1:], None], strict=False):
        if term.role == "other" and term.name.endswith("ing") and following and following.role in ("a", "the", "near"):
            term = term._replace(role="near")  # "climbing a tree" is read as "at a tree"
        if term.role in MODIFIERS | UNKNOWN:
            waiting.append(term)
        elif term.role in HEADS:
            if term.role == "part" and "near" in cues and loose:  # "yellow on its wings"
                waiting, loose, cues = loose + waiting, [], cues | {"some"}
            elif (
                "have" in cues and previous and claims and claims[-1].head is previous and term.role == "kind"
            ):  # "a number plate"
                claims.pop()
                waiting = [previous._replace(role="other"), term._replace(role="other")]
                continue
            elif term.role in ("posture", "fact", "side"):
                waiting, loose = [], loose + waiting
            if term.name != "background" or not claims:
                claims.append(Claim(term, waiting, cues | everywhere))
                cues = cues | {"near"} if term.name in ("eating", "drinking") else cues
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
    if [c.role for c in claims] == ["part", "part"] and "near" in claims[1].cues and not claims[1].modifiers:
        claims.pop()  # "a crest on its head"
    placed = any(claim.role == "scene" and "near" in claim.cues for claim in claims)
    return [claim for claim in claims if not (placed and claim.role == "posture")]


def _settle(claim: Claim) -> None:
    """Makes the ways of speaking of the subject's own looks the same."""
    if claim.role in ("part", "scene") or claim.key & PATTERNS:  # "lots of leaves" are leaves
        claim.modifiers = [term for term in claim.modifiers if not term.text.endswith(" of")]
    owned = bool(claim.cues & {"have", "there", "see"})
    if (claim.name in WHOLE_SUBJECT and claim.said("colour")) or (
        claim.name == "bird" and claim.said("colour", "quality")
    ):
        owned, claim.head = owned and claim.text == "feathers", None
    if claim.head is None and owned:
        claim.cues.add("some")
