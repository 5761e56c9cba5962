"""Orders a scout's tries by the words on the screen. The words only order the search."""

from collections.abc import Sequence
from dataclasses import replace

from loop.kit.regions import Edges, contains
from loop.kit.vision.ocr import Line
from loop.tasks.browser.probe.moves import PageControl, any_of, game_controls
from loop.tasks.browser.probe.prober import allowed, candidates, is_near, named_keys
from loop.tasks.browser.probe.screens import Action, Screen

_ONWARD = any_of(
    "play, start, spin, begin, new ?game, start ?game, continue, next, skip, ok, okay, go, deal, "
    "roll, launch, tap, click, got it, easy, normal, single, 1 ?player, level ?1, retry, again"
)
_ASIDE = any_of(
    "credits, help, how to, about, settings, options, rules, info, pay ?table, scores, share, "
    "leaderboard, sound, music, mute, pause, menu, back, quit, exit, shop, store, facebook, "
    "twitter, tweet, google"
)
_COSTLY = any_of(r"max\w*, auto\w*, buy, all ?in, deposit")
_END = any_of("game ?over, you (win|won|lose|lost|died), (try|play) ?again, retry, time.?s up")
_STEERING_MS = 600
_PAIRS = {"ArrowLeft": "ArrowRight", "ArrowRight": "ArrowLeft"}


def tries(
    screen: Screen,
    controls: Sequence[PageControl],
    page_text: str,
    keep_out: Sequence[Edges],
    touch: bool,
) -> tuple[list[Action], list[Action]]:
    """The inputs that the game itself offers as the way on, and all the others, likeliest first."""
    keep_out = [*keep_out, *(line.box for line in screen.lines if _COSTLY.search(line.text))]
    labels = sorted(
        (line for line in screen.lines if leads_on(line.text)), key=lambda n: len(n.text)
    )
    usable = [c for c in game_controls(controls) if not _COSTLY.search(c.words)]
    clicks = {Action(control=c.selector): c.words for c in usable if not _ASIDE.search(c.words)}
    named = named_keys(" ".join([*(line.text for line in screen.lines), page_text]))
    offered = [
        *(click for click, words in clicks.items() if leads_on(words)),
        *allowed([_press(line, touch) for line in labels[:3]], keep_out),
        *(Action(key=key) for key in named),
    ]
    rest = candidates(screen, keep_out, page_text, touch)
    rest[:32] = sorted(rest[:32], key=lambda action: rest.index(action) * _unlikeliness(action))
    buttons = [click for click, words in clicks.items() if words]
    rest = [*buttons[:3], *rest[:25], *[*clicks][:8], *rest[25:]]
    rest = [a for a in rest if not any(a.points and b.points and _is(a, b) for b in offered)]
    asides = [line.box for line in screen.lines if _ASIDE.search(line.text)]

    def order(action: Action) -> tuple[bool, bool]:
        is_aside = any(contains(box, *point) for box in asides for point in action.points)
        return is_aside, screen.runs and not (action.key or action == Action(finger=touch))

    rest = sorted(rest, key=order)
    if screen.runs:  # a ship turns for as long as its key is down
        offered, rest = (
            [*map(_steering, offered)],
            [*map(_steering, [Action(key="ArrowLeft"), *rest])],
        )
    return offered, [action for action in dict.fromkeys(rest) if action not in offered]


def _steering(action: Action) -> Action:
    return replace(action, hold_ms=_STEERING_MS) if action.key.startswith("Arrow") else action


def _unlikeliness(action: Action) -> float:
    """Buttons stand below a board or to its right, whose symbols outshine them."""
    if action.key:
        return 0.5
    if min(action.x, action.y, 1 - action.x, 1 - action.y) < 0.015:
        return 3
    return 0.3 if action.y > 0.8 or (action.x > 0.8 and action.y > 0.2) else 1


def _is(a: Action, b: Action) -> bool:
    return a.kind == b.kind and is_near(a, b)


def leads_on(words: str) -> bool:
    return bool(_ONWARD.search(words)) and not _ASIDE.search(words)


def _press(line: Line, touch: bool) -> Action:
    left, top, right, bottom = line.box
    return Action(round((left + right) / 2, 3), round((top + bottom) / 2, 3), finger=touch)


def in_turn(action: Action) -> tuple[Action, ...]:
    """Left and then right, since a paddle that only goes left soon meets a wall."""
    return (action, replace(action, key=_PAIRS[action.key])) if action.key in _PAIRS else (action,)


def end_words(screen: Screen) -> str | None:
    return next((found[0] for line in screen.lines if (found := _END.search(line.text))), None)
