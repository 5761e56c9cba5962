"""Writes what a scout found as a test, a vision prompt and the judge that fits them."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from loop.coders.explorer.areas import area_of, unprompted
from loop.kit import pixels
from loop.kit.conditions import Condition
from loop.kit.regions import Edges
from loop.kit.vision.ocr import Line, find_phrase
from loop.study.program import PROMPT
from loop.tasks.browser import survey
from loop.tasks.browser.probe.labels import end_words, leads_on
from loop.tasks.browser.probe.rounds import Round
from loop.tasks.browser.probe.scout import Scouted
from loop.tasks.browser.probe.screens import Screen, quiet_region, quoted, telling
from loop.tasks.browser.probe.watching import REST_SECONDS, Response

_LOOK = "before = game.look()"
_SCREEN_MS = 30_000  # a game may take long to load


@dataclass(frozen=True)
class Script:
    """What a test can be written from."""

    found: Scouted
    route: tuple[str, ...] = ()  # statements that lead to the canvas
    by_sight: bool = True  # else it gives each opening screen the time that it was seen to need

    def files(self, path: str, name: str, rounds: int) -> dict[str, bytes]:
        found, screens = self.found.round, self._screens()
        states = [self._state(index) for index in range(len(screens))]
        body = list(self.route)
        for index, (screen, state) in enumerate(zip(screens, states, strict=True)):
            body += [""] * bool(body) + _awaiting(screen, state, is_first=not index)
            for step in self.found.opening[index : index + 1]:
                is_all = not found and index == len(screens) - 1
                body += [_LOOK] * is_all + [action.code for action in step.actions]
        head = [f"AREA = {survey.as_code(area_of(found))}", "", ""] if found else []
        if found is None:
            body += _only_starting(self.found)
        elif found.end:
            head, body = [], [*body, *_to_the_end(found)]
            states.append(_State("over", (end_words(found.end) or "",)))
        else:
            body += ["", *_looped(found, rounds)]
        lines = [line and f"    {line}" for line in body]
        test = "\n".join([*head, f"def {name}(page, game, vision, secrets):", *lines, ""])
        return {path: test.encode(), **_prompt([state for state in states if state])}

    def _screens(self) -> list[Screen]:
        found = self.found
        screens = [step.screen for step in found.opening]
        last = found.round.screen if found.round else None if screens else found.first
        return [*screens, *([last] if last else [])]

    def _state(self, index: int) -> "_State | None":
        """By words that the screen before lacks, or else by its pictures."""
        screens, found = self._screens(), self.found.round
        screen, is_ready = screens[index], index == len(self.found.opening)
        if not self.by_sight or (index and screen.frame == screens[index - 1].frame):
            return None
        name = "ready" if is_ready else f"opening_{index + 1}"
        later = [line for other in screens[index + 1 :] for line in other.lines]
        later += found.end.lines if found and found.end else ()
        earlier = [line for other in screens[:index] for line in other.lines]
        own = [line for line in screen.lines if not find_phrase(line.text, [*earlier, *later])]
        if found and is_ready and found.is_full and not found.end:  # not a symbol on a reel
            own = [line for line in own if survey.overlap(line.box, area_of(found)) < 0.5]
        pressed = [a for step in self.found.opening[index:][:1] for a in step.actions]
        points = [p for a in pressed or (found.actions if found else ()) for p in a.points]
        if own:
            return _State(name, (max(own, key=lambda line: _worth(line, points)).text,))
        others = [r.before for r in found.played[:4]] if found and is_ready else []
        idle = screen.idle[:: math.ceil(len(screen.idle) / 3) or 1] if screen.drift > 0.005 else ()
        return _State(name, frames=tuple(dict.fromkeys([screen.frame, *others, *idle])))


@dataclass(frozen=True)
class _State:
    name: str
    phrases: tuple[str, ...] = ()
    frames: tuple[bytes, ...] = ()


def _worth(line: Line, pressed: Sequence[tuple[float, float]]) -> tuple[bool, float]:
    """The label that is pressed shows once the game takes it, where a logo shows as it loads."""
    left, top, right, bottom = line.box
    is_pressed = any(left <= x <= right and top <= y <= bottom for x, y in pressed)
    return is_pressed or leads_on(line.text), telling(line)


def _prompt(states: Sequence[_State]) -> dict[str, bytes]:
    files, text = {}, "Classify this screenshot of a game.\n"
    for state in states:
        waits = "The game is over." if state.name == "over" else "The game waits for the player."
        text += f"\n## {state.name}\n{waits}"
        text += "".join(f' It says "{phrase}".' for phrase in state.phrases) + "\n"
        for number, frame in enumerate(state.frames, 1):
            files[link := f"frames/{state.name}-{number}.jpg"] = frame
            text += f"![]({link})\n"
    return files | {PROMPT: text.encode()} if states else {}


def _awaiting(screen: Screen, state: _State | None, is_first: bool) -> list[str]:
    if state:
        return [f"vision.wait_for({quoted(state.name)}, timeout_ms={_SCREEN_MS})", "game.wait(700)"]
    loaded = ["game.wait_for_canvas(30000)", "game.wait_until_loaded()"] * is_first
    return [*loaded, f"game.wait({round(2 * screen.wait_ms + 1500, -2)})"]


def _only_starting(found: Scouted) -> list[str]:
    if not (found.opening and found.furthest):
        return [_LOOK, "game.press(0.5, 0.5)", "game.wait(1000)", "assert game.changed(before)"]
    left, end = found.opening[-1].screen, found.furthest
    region = quiet_region(left, [end.frame])
    share = _figure(pixels.difference(left.frame, end.frame, region) / 3)
    return [
        f"game.wait({round(2 * end.wait_ms + 1000, -2)})",
        f"assert game.changed(before, {survey.as_code(region)}, share={share})",
    ]


def _to_the_end(found: Round) -> list[str]:
    return [found.actions[0].code, f'vision.wait_for("over", timeout_ms={_timeout_ms(found)})']


def _timeout_ms(found: Round) -> int:
    """A game that is drawn in software may run at a fraction of its speed."""
    return 1000 * max(20, round(5 * max(played.seconds for played in found.played)))


def _looped(found: Round, rounds: int) -> list[str]:
    head, press = f"for _ in range({rounds}):", found.actions[0].code
    if found.actions[1:]:
        keys = [quoted(found.actions[n % 2].key) for n in range(rounds)]
        head, press = f"for key in [{', '.join(keys)}]:", press.replace(keys[0], "key")
    loop = [head, *(f"    {line}" for line in (_LOOK, press, *_outcome(found)))]
    share, anyway = _shares(found)
    if found.actions[1:] and rounds % 2 == 0 and anyway < share:  # the second key undoes the first
        is_back = f"assert not game.changed(start, AREA, share={_figure(share)})"
        return ["start = game.look()", *loop, is_back]
    return loop


def _shares(found: Round) -> tuple[float, float]:
    """Of the area: how much of it tells of a move, and the most that changes without one."""
    area, least = area_of(found), _least_motion(found)
    anyway = max(pixels.difference(*pair, area) for pair in unprompted(found))
    return min(0.7 * least, max(0.4 * least, (least + anyway) / 2)), anyway


def _least_motion(found: Round) -> float:
    return min(_most(r.before, r.frames[:4], area_of(found)) for r in found.played)


def _most(first: bytes, frames: Sequence[bytes], area: Edges) -> float:
    return max((pixels.difference(first, frame, area) for frame in frames), default=0)


def _outcome(found: Round) -> list[str]:
    """What held in every round that was watched."""
    area, played = area_of(found), found.played
    if not found.is_full:
        return [f"{_motion(_shares(found)[0])}, timeout_ms=1500)", "game.wait(700)"]
    most, least = partial(_most, area=area), _least_motion(found)
    is_whole = not any(pixels.emptied(r.before, r.after, area) for r in played)
    has_detail = min(pixels.detail(r.before, area) for r in played) > 0.02
    kept = ["assert not game.emptied(before, AREA)"] * (is_whole and has_detail)
    # A win may flash until the next round, and none need have been seen.
    spin = statistics.median(most(r.after, r.frames) for r in played)
    still = max(0.03, spin / 2.5, 1.5 * max(most(r.after, r.rest) for r in played))
    lulls = {r: _longest_lull(r, area, still) for r in played}
    for_ms = round(1000 * max(REST_SECONDS, max(lulls.values()) + 1)) // 100 * 100 + found.pause_ms
    # A slow machine may get no look at all during a short spin.
    lasts = all(r.seconds - lulls[r] > 1.8 and most(r.after, r.frames[:3]) > 0.1 for r in played)
    differs = min(pixels.difference(r.before, r.after, area) for r in played) > 0.06
    rest = f"{_figure(still)}, for_ms={for_ms}, timeout_ms={_timeout_ms(found)}"
    return [
        f"{'moving = ' * lasts}{_motion(min(least / 2.5, still))})",
        f"game.wait_for_stillness(AREA, {rest})",
        *["assert game.changed(moving, AREA)"] * lasts,
        *["assert game.changed(before, AREA)"] * differs,
        *kept,
    ]


def _motion(share: float) -> str:
    return f"game.wait_for_motion(AREA, share={_figure(share)}, since=before"


def _longest_lull(played: Response, area: Edges, still: float) -> float:
    """The longest that a round which is not over would pass for still, in seconds."""
    anchor, moments = played.frames[0], [0.0]
    for at, frame in zip(played.times, played.frames, strict=True):
        if at <= played.seconds and pixels.difference(anchor, frame, area) > still:
            anchor, moments = frame, [*moments, at]
    return max(later - earlier for earlier, later in pairwise([*moments, played.seconds]))


def _figure(share: float) -> str:
    return f"{max(0.005, share):.2g}"


def judges(found: Round) -> list[tuple[Condition, str]]:
    """The best first, each with what was seen."""
    code, times = found.actions[0].code, len(found.played)
    if found.end:
        # OCR drops the spaces of tight lettering.
        pattern = r"\s*".join(map(re.escape, (end_words(found.end) or "").lower().split()))
        return [(Condition(reads=pattern), f"The game ran to these words after {code}.")]
    replies = sorted(found.replies, key=lambda reply: reply in found.heard_before)
    # Within the board, so that no button or meter at its edge can stand in for it.
    region = survey.inner(area_of(found), 0.15 * found.is_full)
    return [
        *((reply, f"It followed {code} all {times} times.") for reply in replies[:2]),
        (Condition(changes=region), f"It changed after {code} all {times} times."),
    ]


def opening_inputs(found: Round) -> int:
    """None need be set aside for a judge that the opening does not meet."""
    judge, _ = judges(found)[0]
    return found.opening_inputs if judge.changes or judge in found.heard_before else 0


def described(found: Scouted) -> str:
    """For a person: how far the scout got, and what the test therefore shows."""
    steps = " and then ".join(action.code for step in found.opening for action in step.actions)
    past = f"Got past the opening with {steps}. " if steps else ""
    if (played := found.round) is None:
        why = f" ({found.cut_short})" if found.cut_short else ""
        tried = f"in {found.inputs} inputs{why}"
        if not steps:
            return f"Nothing that looked like a round came {tried}. `nightloop probe` tries more."
        return (
            f"{past}Found no action there that can be repeated, {tried}, so the test shows only "
            "that the game starts."
        )
    code = " or ".join(action.code for action in played.actions)
    if played.end:
        return (
            f"{past}Found no action that can be repeated. The test only starts a game with {code}, "
            "and lets it run to its end."
        )
    where = f"the picture in {list(area_of(played))}"
    if not played.is_full:
        return f"{past}Found a move, and no round with a result: {code} changes {where}."
    seconds = max(response.seconds for response in played.played)
    return f"{past}Found a round: after {code}, {where} comes to rest within {seconds:.1f} s."
