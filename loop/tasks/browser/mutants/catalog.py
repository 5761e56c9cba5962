"""The mutants that a game has, from what its healthy rounds show."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from loop.browser.site import is_loopback, may_probe
from loop.kit import pixels
from loop.kit.regions import Edges
from loop.records import Mutant, Outcome, SeenReply, SeenRound, Survey
from loop.study.settings import Browser
from loop.tasks.browser import survey
from loop.tasks.browser.survey import Read, fields_in, is_shown, overlap

_LIE = 7  # not a round number, so that it is no other number of the game by chance
_MOST_FIELDS = _MOST_METERS = 3
_FRESH = 6
_STAKE = re.compile("bet|stake|wager|amount|coin", re.IGNORECASE)
_MONEY = re.compile("bal|credit|cash|coin|win|won|prize|pay|score", re.IGNORECASE)


def survey_of(outcome: Outcome) -> Survey:
    return (outcome.evidence and outcome.evidence.survey) or Survey()


class Catalog:
    def __init__(self, browser: Browser, healthy: Sequence[Outcome], read: Read) -> None:
        self._browser, self._healthy, self._read = browser, healthy, read
        self._surveys = [survey_of(outcome) for outcome in healthy]
        self._rounds = [played for seen in self._surveys for played in seen.rounds]

    def mutants(self) -> list[Mutant]:
        kinds = self._input, self._lies, self._requests, self._network, self._pictures, self._page
        return [mutant for kind in kinds for mutant in kind()]

    def is_likely_to_show(self, mutant: Mutant, healthy: Outcome) -> bool:
        """Some mutants need a certain outcome, such as a win, and most seeds lack it."""
        rounds = survey_of(healthy).rounds[mutant.round - 1 :]
        if mutant.how == "zero":
            return any(_settled_fields(played).get(mutant.field) for played in rounds)
        if mutant.how == "stale" and (region := mutant.region):
            said = (survey.text_in(region, self._read(played.after)) for played in rounds)
            return len({*map(survey.words_of, said)}) > 1
        if mutant.how == "frozen" and (region := mutant.region):
            return any(pixels.difference(rounds[0].before, r.after, region) > 0.01 for r in rounds)
        return True

    def _input(self) -> Iterator[Mutant]:
        for number, which in ((1, "first"), (2, "second")):
            words = f"the input that starts the {which} round is ignored"
            yield Mutant(f"input/dead-{number}", "input", words, "dead", round=number)
        # It would raise the stake, which is never done on somebody else's server.
        if (first := self._first_request) and is_loopback(self._browser.url):
            words = "a press reaches the server twice"
            yield Mutant("input/twice", "input", words, "twice", (first.address,))

    def _lies(self) -> Iterator[Mutant]:
        for name, values in self._changing_fields():
            carriers = [
                r for played in self._rounds for r in played.replies if name in fields_in(r.text)
            ]
            last = (carriers[-1].address,)
            words = f"the server's `{name}` is wrong after a round"
            yield Mutant(f"server/{name}", "server lies", words, "add", last, name, _LIE)
            opening = (
                r for seen in self._surveys for r in seen.opening if name in fields_in(r.text)
            )
            every = tuple(dict.fromkeys(reply.address for reply in (*opening, *carriers)))
            words = f"the screen shows another `{name}` than the server sent"
            yield Mutant(f"screen/{name}", "screen lies", words, "add", every, name, _LIE)
            if 0 in values:
                words = f"a `{name}` above 0 is shown as 0"
                yield Mutant(f"screen/{name}-zero", "screen lies", words, "zero", every, name)

    def _changing_fields(self) -> list[tuple[str, list[Decimal]]]:
        """Numbers in replies that a player may see, those that the screen showed first."""
        values: dict[str, list[Decimal]] = {}
        shown: dict[str, list[bool]] = {}
        for played, texts in zip(self._rounds, self._settled_texts, strict=True):
            for name, value in _settled_fields(played).items():
                values.setdefault(name, []).append(value)
                if (seen := is_shown(value, texts)) or abs(value) >= 10:  # OCR misses lone digits
                    shown.setdefault(name, []).append(seen)

        def share(name: str) -> float:
            return sum(shown.get(name, ())) / len(values[name])

        names = [
            name
            for name in values
            if len({*values[name]}) > 1
            if share(name) > 0.7 or (_MONEY.search(name) and any(shown.get(name, [True])))
        ]
        return [(name, values[name]) for name in sorted(names, key=share, reverse=True)][
            :_MOST_FIELDS
        ]

    def _requests(self) -> Iterator[Mutant]:
        if not ((first := self._first_request) and may_probe(self._browser)):
            return
        factor, much = (2, "twice") if is_loopback(self._browser.url) else (0.5, "half")
        for name, value in fields_in(first.sent).items():
            on_screen = value >= 10 and all(is_shown(value, t) for t in self._settled_texts)
            if value and (_STAKE.search(name) or on_screen):
                words = f"the `{name}` that is sent is {much} the one on screen"
                yield Mutant(
                    f"request/{name}", "request", words, "stake", (first.address,), name, factor
                )
                return

    def _network(self) -> Iterator[Mutant]:
        if not (first := self._first_request):
            return
        last = next(played for played in self._rounds if played.replies).replies[-1]
        for how, reply, words in (
            ("silent", last, "the round's last reply never comes"),
            ("500", first, "the server answers a round with status 500"),
            ("refusal", last, "the server reports an error inside a successful reply"),
        ):
            if not (reply.is_socket and how == "500"):
                yield Mutant(f"network/{how}", "network", words, how, (reply.address,))

    def _pictures(self) -> Iterator[Mutant]:
        moving = survey.moving_region(self._rounds)
        board = moving or survey.changed_region(self._rounds)
        if board:
            yield _picture("frozen", board, "the main picture, at {}, never changes")
            yield _picture("blank", board, "the main picture, at {}, goes blank")
        if moving:
            yield _picture(
                "jumps", moving, "the main picture, at {}, stands still until the result"
            )
        meters = list(self._meters(board).items())
        for name, region in meters:
            yield _picture("frozen", region, f"{name}, at {{}}, never updates")
        for name, region in meters[:1]:
            yield _picture("blank", region, f"{name}, at {{}}, goes blank")
        words = survey.result_words(self._rounds, self._read, board)
        if words and len(self._surveys[0].rounds) > 1:
            yield _picture("stale", words, "the words at {} tell of the round before")

    def _meters(self, board: Edges | None) -> Mapping[str, Edges]:
        """The study's own that change, and then any other number that does."""
        readings = [reading for outcome in self._healthy for reading in outcome.readings]
        named = {
            f"the meter `{name}`": region
            for name, region in self._browser.meters.items()
            if len({reading.get(name) for reading in readings}) > 1
        }
        others = [
            region
            for region in survey.changing_numbers(self._rounds, self._read, board)
            if all(overlap(region, own) < 0.5 for own in self._browser.meters.values())
        ]
        found = {f"number {n}" if n > 1 else "a number": r for n, r in enumerate(others, 1)}
        return dict([*named.items(), *found.items()][:_MOST_METERS])

    def _page(self) -> Iterator[Mutant]:
        yield Mutant("page/exception", "page", "the page throws an exception in a round", "throw")
        for image in self._surveys[0].images[:1]:
            yield Mutant(
                "page/image", "page", "an image of the game fails to load", "image", (image,)
            )
        if self._surveys[0].has_webgl:
            yield Mutant("page/context", "page", "the canvas loses its WebGL context", "context")

    @cached_property
    def _first_request(self) -> SeenReply | None:
        return next((reply for played in self._rounds for reply in played.replies), None)

    @cached_property
    def _settled_texts(self) -> list[list[str]]:
        """For each round, what OCR and the meters read at its end."""
        return [
            [*(line.text for line in self._read(played.after)), *meters_after(outcome, number)]
            for outcome, seen in zip(self._healthy, self._surveys, strict=True)
            for number, played in enumerate(seen.rounds, 1)
        ]


def meters_after(outcome: Outcome, number: int) -> list[str]:
    return [text for reading in outcome.readings[number : number + 1] for text in reading.values()]


def _settled_fields(played: SeenRound) -> dict[str, Decimal]:
    return {
        name: value for reply in played.replies for name, value in fields_in(reply.text).items()
    }


def _picture(how: str, region: Edges, words: str) -> Mutant:
    place = "{:g},{:g}".format(*region[:2])
    return Mutant(
        f"picture/{how}@{place}", "picture", words.format(list(region)), how, region=region
    )


def is_same(a: Mutant, b: Mutant) -> bool:
    """Other seeds give a region other edges."""
    if a.region and b.region:
        return a.how == b.how and overlap(a.region, b.region) > 0.5
    return a.id == b.id


def fresh_variants(mutants: Sequence[Mutant], rounds: int, seed: int) -> list[Mutant]:
    """The same kinds of bug in other rounds, by other amounts, and in a part of a region."""
    chance, variants = random.Random(seed), []
    varied = [m for m in mutants if m.how in ("add", "frozen", "blank", "silent", "throw", "stake")]
    for mutant in chance.sample(varied, min(_FRESH, len(varied))):
        number = chance.randint(1, rounds)
        words = f"from round {number} on, {mutant.description}"
        mutant = replace(mutant, id=f"fresh/{mutant.id}", description=words, round=number)
        if mutant.how == "add":
            amount = chance.choice((1, 2, 3, 10, 100))
            mutant = replace(mutant, amount=amount, description=f"{words}, by {amount}")
        elif (region := mutant.region) and survey.area(region) > 0.1:
            left, top, right, bottom = region
            side, middle = chance.choice(("left", "right")), (left + right) / 2
            half = (left, top, middle, bottom) if side == "left" else (middle, top, right, bottom)
            mutant = replace(mutant, region=half, description=f"{words}, in its {side} half")
        variants.append(mutant)
    return variants
