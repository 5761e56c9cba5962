"""Writes a plan as a test and a vision prompt that a person can read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from loop.coders.explorer.plan import MOST_PATIENCE, Plan, examples, name_states
from loop.kit import pixels
from loop.kit.regions import WHOLE
from loop.kit.vision.prompt import State
from loop.study.program import PROMPT
from loop.tasks.browser.probe.screens import Screen, Step, quiet_region, quoted
from loop.tasks.browser.survey import as_code

_DEFAULT_TIMEOUT_MS = 10_000
_LOOK = "before = game.look()"
WIN, NO_WIN = "win", "no_win"


def write_plan(plan: Plan, test_path: str, test_name: str, rounds: int = 1) -> dict[str, bytes]:
    blocks = [list(move.code) for move in plan.route if move.summary]
    own = [line for move in plan.route if not move.summary for line in move.code]
    states, end = name_states(plan)
    ends = _endings(plan, end)
    body = _indented([own, *blocks, *_play(plan, states, ends, rounds)])
    fixtures = "page, game, vision, secrets" + ", replies" * any("replies." in s for s in body)
    regions = dict(region for check in plan.checks for region in check.regions)
    head = [f"{name} = {as_code(region)}" for name, region in regions.items()]
    lines = [*head, *(["", ""] if head else []), f"def {test_name}({fixtures}):", *body, ""]
    files = {test_path: "\n".join(lines).encode()}
    sections = {}
    for step, state in zip(plan.steps, states, strict=True):
        if state.phrases:
            sections[state.name] = _describe(state, "The game waits for input and")
        elif step.optional or _waits_by_sight(plan):
            links = " ".join(f"![]({link})" for link in state.frames)
            sections[state.name] = f"The game waits for input.\n{links}"
            files |= zip(state.frames, examples(step.screen), strict=True)
    for end in (end for end in ends if end.phrases):
        sections[end.name] = _describe(end, "The round is over and the game")
    if sections:
        text = "".join(f"\n## {name}\n{section}\n" for name, section in sections.items())
        files[PROMPT] = f"Classify this screenshot of a game.\n{text}".encode()
    return files


def _endings(plan: Plan, end: State) -> list[State]:
    """One state, or two where a check tells a win from the rest."""
    winning = {phrase for check in plan.checks for phrase in check.win_phrases}
    if not winning:
        return [end]
    return [
        replace(end, name=name, phrases=tuple(p for p in end.phrases if (p in winning) == wins))
        for name, wins in ((WIN, True), (NO_WIN, False))
    ]


def _indented(blocks: Iterable[Sequence[str]]) -> list[str]:
    """With an empty line between blocks."""
    lines = [line for block in blocks if block for line in ("", *block)][1:]
    return [line and f"    {line}" for line in lines]


def _describe(state: State, subject: str) -> str:
    def either(phrases: Sequence[str]) -> str:
        return " or ".join(f'"{phrase}"' for phrase in phrases)

    absent = f" It does not say {either(state.absent)}." if state.absent else ""
    return f"{subject} says {either(state.phrases)}.{absent}"


def _play(
    plan: Plan, states: Sequence[State], ends: Sequence[State], rounds: int
) -> list[list[str]]:
    if not plan.steps:
        return [["game.wait_for_canvas(timeout_ms=2000)"]]
    blocks = [[] if states[0].phrases else ["game.wait_for_canvas()"]]
    detours: list[tuple[Step, State]] = []
    last, start, round_at = plan.last_needed, plan.round_start, 0
    compares = bool(plan.endings) and not ends[0].phrases
    for index, (step, state) in enumerate(zip(plan.steps, states, strict=True)):
        if step.optional and index != last:
            detours.append((step, state))
            continue
        block = _await([state], step.screen.wait_ms, detours, plan.patience)
        if not state.phrases and _waits_by_sight(plan):
            block.append(f"vision.wait_for({quoted(state.name)})")
        if index == start and plan.endings and (rounds > 1 or plan.checks):
            # Later rounds begin on a result, so this wait is the first's alone.
            blocks.append(block)
            block, round_at = _statements(plan, "before"), len(blocks)
        block += [_LOOK] if compares and index == last and _LOOK not in block else []
        press = _press(step, plan.patience)
        if index == start and plan.restart and rounds > 1:
            later = _press(plan.restart, plan.patience)
            press = ["if played:", *_indented([later]), "else:", *_indented([press])]
        block += press
        blocks.append(block + (_statements(plan, "during") if index == last else []))
        detours = []
    if plan.endings:
        longest = max(ending.wait_ms for ending in plan.endings)
        blocks.append(_await(ends, longest, detours, plan.patience))
    if compares:
        blocks[-1].append(_comparison(plan.steps[last].screen, plan))
    blocks.append(_statements(plan, "after"))
    if rounds == 1 or not round_at:
        return blocks
    again = [line for step in plan.again for line in _leave(step, plan)]
    head = [f"for {'played' if again or plan.restart else '_'} in range({rounds}):"]
    between = ["if played:", *_indented([again])] if again else []
    return [*blocks[:round_at], head + _indented([between, *blocks[round_at:]])]


def _statements(plan: Plan, when: str) -> list[str]:
    return list(dict.fromkeys(line for check in plan.checks for line in getattr(check, when)))


def _leave(step: Step, plan: Plan) -> list[str]:
    """Goes on from a result, and gives the next screen the time that it was seen to need."""
    wait_ms = max(other.screen.wait_ms for other in (*plan.again[1:], plan.steps[plan.round_start]))
    return [*_press(step, plan.patience), _sleep(wait_ms, plan.patience)]


def _sleep(wait_ms: int, patience: int) -> str:
    return f"game.wait({round((wait_ms * 1.5 + 300) * (1 + patience), -2):.0f})"


def _waits_by_sight(plan: Plan) -> bool:
    """A screen that is never the same twice cannot be known by frames. Then only time is left."""
    return plan.patience < MOST_PATIENCE


def _comparison(start: Screen, plan: Plan) -> str:
    """Looks where the screen does not move by itself, so that a dead game fails it."""
    region = quiet_region(start, [ending.frame for ending in plan.endings])

    def differences(frames: Iterable[bytes]) -> list[float]:
        return [pixels.difference(start.frame, frame, region) for frame in frames]

    least = min(differences(ending.frame for ending in plan.endings))
    share = max(0.002, 1.5 * max(differences(start.idle), default=0), least * (1 + plan.doubts) / 4)
    where = "" if region == WHOLE else f"{as_code(region)}, "
    return f"assert game.changed(before, {where}share={share:.3f})"


def _press(step: Step, patience: int) -> list[str]:
    *silent, action = step.actions
    pause = [f"game.wait({300 * patience})"] if patience else []
    unseen = [f"{press.code}  # shows nothing, but the next input needs it" for press in silent]
    return [*pause, *unseen, action.code]


def _await(
    targets: Sequence[State], wait_ms: int, detours: Sequence[tuple[Step, State]], patience: int
) -> list[str]:
    """Waits for a target, dealing on the way with the screens that only some seeds show."""
    wait_ms = max([wait_ms, *(step.screen.wait_ms for step, _ in detours)])
    sleep, wanted = _sleep(wait_ms, patience), [target.name for target in targets]
    timeout = max(_DEFAULT_TIMEOUT_MS, int(round(4 * wait_ms, -3))) * (1 + patience)
    longer = f", timeout_ms={timeout}" if timeout != _DEFAULT_TIMEOUT_MS else ""

    def wait_for(rest: Sequence[tuple[Step, State]]) -> str:
        names = dict.fromkeys([*wanted, *(state.name for _, state in rest)])
        return f"vision.wait_for({', '.join(map(quoted, names))}{longer})"

    lines = []
    if not targets[0].phrases:
        for step, state in detours:
            lines += [sleep, f"if vision.state() == {quoted(state.name)}:"]
            lines += [f"    {line}" for line in _press(step, patience)]
        return [*lines, sleep]
    lines.append(f"state = {wait_for(detours)}" if detours or wanted[1:] else wait_for(()))
    for index, (step, state) in enumerate(detours, 1):
        lines.append(f"if state == {quoted(state.name)}:")
        rest = detours[index:]
        inside = [*_press(step, patience), f"state = {wait_for(rest)}"]
        lines += [f"    {line}" for line in inside]
    # Of two targets, a check says which it must be.
    return [*lines, f"assert state == {quoted(wanted[0])}"] if detours and not wanted[1:] else lines
