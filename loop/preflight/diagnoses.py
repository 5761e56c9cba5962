"""What the doctor's measurements mean, and the fix for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from loop.browser.gpu import is_hardware
from loop.coders.explorer.scripts import judges, opening_inputs
from loop.errors import NightloopError
from loop.kit import pixels
from loop.kit.idle import Idle
from loop.preflight.doctor_visit import UNTOUCHED_SECONDS, CanvasFacts, VisitFacts
from loop.preflight.scaffold import as_yaml
from loop.records import Outcome
from loop.study.settings import Browser
from loop.tasks.browser.probe.scout import Scouted
from loop.tasks.browser.visit import SeenFrame

_SLOW_FRAMES = 20
_SLOW_SHOT = 0.5
_SAME = 0.01
Reel = tuple[Outcome, Sequence[SeenFrame]]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    fix: str = ""
    exit_status: int = 1  # of the command, when this is its first failure


def of_error(check: str, error: NightloopError) -> Diagnosis:
    """Nightloop's errors end with their fix."""
    detail, stop, fix = str(error).partition(". ")
    fix = fix if stop else "Mend that, and run `nightloop doctor` again."
    return Diagnosis(check, "fail", detail, fix, error.exit_status)


def of_visit(facts: VisitFacts, browser: Browser, titled: Scouted | None) -> Iterator[Diagnosis]:
    """`titled` is what a scout found, if the opening screens alone meet the judge."""
    game = facts.game
    yield _canvas(facts, browser)
    yield _webgl(facts)
    yield _errors(facts)
    if game is None:
        for check in ("frame rate", "screenshot", "judge"):
            yield Diagnosis(check, "skip", "it needs the canvas")
        return
    yield _frame_rate(game)
    cost = f"{game.shot_seconds * 1000:.0f} ms each"
    if game.shot_seconds < _SLOW_SHOT:
        yield Diagnosis("screenshot", "ok", cost)
    else:
        fix = "Wait for states that last. A smaller browser.viewport helps if the game follows it."
        yield Diagnosis("screenshot", "warn", f"{cost}, so a short state can pass unseen", fix)
    yield _title(titled) if titled else _judge(game, browser)


def _canvas(facts: VisitFacts, browser: Browser) -> Diagnosis:
    game, way = facts.game, facts.way
    if game is None:
        if way.refused:
            return Diagnosis("canvas", "fail", "it lies behind a sign-in", way.obstacle, 2)
        fix = way.obstacle or (
            f"Check that `{browser.canvas}` names the game."
            if browser.canvas
            else "Open the test with the steps that lead to the game, or let a coder find them "
            "and run `nightloop doctor --champion`. Name a small canvas in browser.canvas."
        )
        return Diagnosis("canvas", "warn", f"none was reached. {way.no_canvas}", fix)
    steps = [move.summary for move in way.route if move.summary]
    detail = "{}x{}".format(*game.size) + (", in a frame" if game.in_frame else "")
    detail += f", after steps that the test lacks: {'; '.join(steps)}" if steps else ""
    detail += ", turned or mirrored by CSS (see browser.axes)" if game.turned else ""
    if not game.fits:
        fix = "Set a larger browser.viewport: pictures are quicker, and whole inside a frame."
        return Diagnosis("canvas", "warn", f"{detail}, larger than what is on screen", fix)
    return Diagnosis("canvas", "ok", detail)


def _webgl(facts: VisitFacts) -> Diagnosis:
    game = facts.game
    if not facts.renderer:
        fix = "Set NIGHTLOOP_BROWSER to a full Chromium, or run `playwright install chromium`."
        is_2d = game is not None and game.context == "2d"
        return Diagnosis("webgl", "warn" if is_2d else "fail", "this browser has none", fix, 3)
    if any("WebGL context" in fault for fault in facts.faults):
        fix = "Try a smaller browser.viewport. If it still happens, it is a bug in the game."
        return Diagnosis("webgl", "fail", "the game lost its context", fix)
    kind = f"{'on a GPU' if is_hardware(facts.renderer) else 'in software'}: {facts.renderer}"
    if game is None or "webgl" not in game.context:
        return Diagnosis("webgl", "ok", f"available {kind}" + ("; not used" if game else ""))
    if game.blank:
        fix = "See the errors. A test can stay green on a game that draws nothing."
        return Diagnosis("webgl", "warn", "the game has a context, and its canvas is blank", fix)
    return Diagnosis("webgl", "ok", f"the game draws with {game.context}, {kind}")


def _errors(facts: VisitFacts) -> Diagnosis:
    errors = sorted(facts.way.errors, key=lambda error: error not in facts.faults)
    if not errors:
        return Diagnosis("errors", "ok", "none in the page or its frames")
    fix = "Mend these in the game, or check that it plays all the same."
    if any(word in error for error in errors for word in ("localStorage", "sessionStorage")):
        fix = (
            "A frame is denied storage, and games that save often never start. Put the game's own "
            "address in browser.url, or give its iframe allow-same-origin."
        )
    elif any("ERR_NAME_NOT_RESOLVED" in error for error in errors):
        fix = "If the game needs that host, add it to browser.allow_hosts."
    more = f" (and {len(errors) - 3} more)" if len(errors) > 3 else ""
    never_started = bool(facts.faults) and (facts.game is None or not facts.game.context)
    return Diagnosis(
        "errors", "fail" if never_started else "warn", "; ".join(errors[:3]) + more, fix
    )


def _frame_rate(game: CanvasFacts) -> Diagnosis:
    # A game that draws only when something changes has no rate of its own while it waits.
    rate = min(game.frames, game.paints) if game.paints >= 1.5 else game.frames
    detail = f"{rate:.0f} frames a second"
    if rate >= _SLOW_FRAMES:
        return Diagnosis("frame rate", "ok", detail)
    fix = "`game` holds each input for whole frames. Wait for states, never for fixed times."
    if game.frames < _SLOW_FRAMES:
        fix += " Use --workers 1: each attempt slows the others."
    return Diagnosis("frame rate", "warn", detail, fix)


def _judge(game: CanvasFacts, browser: Browser) -> Diagnosis:
    if game.judge_is_met:
        fix = (
            "Choose a condition that only play can meet, or every version will be `invalid`. For "
            "`changes`, take a region that `nightloop probe` does not shade blue."
        )
        met = "; ".join(game.met_untouched)
        return Diagnosis("judge", "fail", f"it is met with no input at all: {met}", fix)
    if game.judge_errors:
        fix = "Try the expression in the browser's console, in the canvas's frame."
        return Diagnosis("judge", "warn", f"it raises {game.judge_errors[0]}", fix)
    weak = browser.judges_by_changes
    detail = f"not met in {UNTOUCHED_SECONDS} s with no input"
    return Diagnosis("judge", "ok", detail + ("; any response at all will meet it" if weak else ""))


def _title(found: Scouted) -> Diagnosis:
    steps = " and ".join(action.code for step in found.opening for action in step.actions)
    detail = f"it is met by {steps} alone, so a pass shows only that the game starts"
    if found.round is None:
        fix = "No round was found past that. Choose a reply, a variable or words that need play."
        return Diagnosis("judge", "warn", detail, fix)
    (judge, why), opening = judges(found.round)[0], opening_inputs(found.round)
    settings = f"`judge: {{{judge.kind}: {as_yaml(getattr(judge, judge.kind))}}}`"
    settings += f" and `opening_inputs: {opening}`" * bool(opening)
    return Diagnosis("judge", "warn", detail, f"Set {settings} under browser. {why}")


def of_seeds(first: Reel, again: Reel, other: Reel) -> Diagnosis:
    """From the test run twice on one seed, and once on another."""
    if not all(looks for _, looks in (first, again, other)):
        return Diagnosis("seeds", "skip", "the test does not reach the canvas yet")
    played = first[0].path > 0
    scope = "" if played else " (only as far as the test gets, which is short of the judge)"
    if _differ(first, again):
        fix = (
            "Have the game and its server draw their random numbers from the seed. Until then "
            "failures cannot be replayed, and verdicts take more attempts."
        )
        return Diagnosis("seeds", "warn", f"the same seed ended on another picture{scope}", fix)
    if not _differ(first, other):
        fix = "Check that the site reads the seed, or run this again once the test plays a round."
        return Diagnosis(
            "seeds", "warn", f"two seeds looked the same, so nothing is shown{scope}", fix
        )
    return Diagnosis("seeds", "ok", f"a seed repeats an attempt, and another seed differs{scope}")


def _differ(a: Reel, b: Reel) -> bool:
    if (a[0].status, a[0].stage, a[0].path) != (b[0].status, b[0].stage, b[0].path):
        return True
    ends = [[look.frame for look in looks[-5:]] for _, looks in (a, b)]
    moving = Idle(ends[0]).moving | Idle(ends[1]).moving
    apart = (pixels.differing(x, y) & ~moving for x in ends[0] for y in ends[1])
    return min(float(cells.mean()) for cells in apart) > _SAME
