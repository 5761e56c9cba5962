"""Writes a plan as a test and a vision prompt that a person can read."""

from collections.abc import Iterable, Sequence

from loop.coders.explorer.plan import MOST_PATIENCE, Plan, examples, name_states
from loop.kit import pixels
from loop.kit.regions import WHOLE
from loop.kit.vision.prompt import State
from loop.study.program import PROMPT
from loop.tasks.browser.probe.moves import quoted
from loop.tasks.browser.probe.screens import Screen, Step, quiet_region

_DEFAULT_TIMEOUT_MS = 10_000


def write_plan(plan: Plan, test_path: str, test_name: str) -> dict[str, bytes]:
    blocks = [list(move.code) for move in plan.route if move.summary]
    own = [line for move in plan.route if not move.summary for line in move.code]
    states, end = name_states(plan)
    blocks = [own, *blocks, *_play(plan, states, end)]
    body = "\n\n".join("\n".join(f"    {line}" for line in block) for block in blocks if block)
    files = {test_path: f"def {test_name}(page, game, vision, secrets):\n{body}\n".encode()}
    sections = {}
    for step, state in zip(plan.steps, states, strict=True):
        if state.phrases:
            sections[state.name] = _describe(state, "The game waits for input and")
        elif step.optional or _waits_by_sight(plan):
            links = " ".join(f"![]({link})" for link in state.frames)
            sections[state.name] = f"The game waits for input.\n{links}"
            files |= zip(state.frames, examples(step.screen), strict=True)
    if end.phrases:
        sections[end.name] = _describe(end, "The round is over and the game")
    if sections:
        text = "".join(f"\n## {name}\n{section}\n" for name, section in sections.items())
        files[PROMPT] = f"Classify this screenshot of a game.\n{text}".encode()
    return files


def _describe(state: State, subject: str) -> str:
    def either(phrases: Sequence[str]) -> str:
        return " or ".join(f'"{phrase}"' for phrase in phrases)

    absent = f" It does not say {either(state.absent)}." if state.absent else ""
    return f"{subject} says {either(state.phrases)}.{absent}"


def _play(plan: Plan, states: Sequence[State], end: State) -> list[list[str]]:
    if not plan.steps:
        return [["game.wait_for_canvas(timeout_ms=2000)"]]
    blocks = [[] if states[0].phrases else ["game.wait_for_canvas()"]]
    detours: list[tuple[Step, State]] = []
    last = max((n for n, step in enumerate(plan.steps) if not step.optional), default=0)
    compares = bool(plan.endings) and not end.phrases
    for index, (step, state) in enumerate(zip(plan.steps, states, strict=True)):
        if step.optional and index != last:
            detours.append((step, state))
            continue
        block = _await(state, step.screen.wait_ms, detours, plan.patience)
        if not state.phrases and _waits_by_sight(plan):
            block.append(f"vision.wait_for({quoted(state.name)})")
        block += ["before = game.look()"] if compares and index == last else []
        blocks.append(block + _press(step, plan.patience))
        detours = []
    if plan.endings:
        longest = max(ending.wait_ms for ending in plan.endings)
        blocks.append(_await(end, longest, detours, plan.patience))
    if compares:
        blocks[-1].append(_comparison(plan.steps[last].screen, plan))
    return blocks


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
    where = "" if region == WHOLE else "({:g}, {:g}, {:g}, {:g}), ".format(*region)
    return f"assert game.changed(before, {where}share={share:.3f})"


def _press(step: Step, patience: int) -> list[str]:
    *silent, action = step.actions
    pause = [f"game.wait({300 * patience})"] if patience else []
    unseen = [f"{press.code}  # shows nothing, but the next input needs it" for press in silent]
    return [*pause, *unseen, action.code]


def _await(
    target: State, wait_ms: int, detours: Sequence[tuple[Step, State]], patience: int
) -> list[str]:
    """Waits for the target, dealing on the way with the screens that only some seeds show."""
    wait_ms = max([wait_ms, *(step.screen.wait_ms for step, _ in detours)])
    sleep = f"game.wait({round((wait_ms * 1.5 + 300) * (1 + patience), -2):.0f})"
    timeout = max(_DEFAULT_TIMEOUT_MS, int(round(4 * wait_ms, -3))) * (1 + patience)
    longer = f", timeout_ms={timeout}" if timeout != _DEFAULT_TIMEOUT_MS else ""

    def wait_for(rest: Sequence[tuple[Step, State]]) -> str:
        names = dict.fromkeys([target.name, *(state.name for _, state in rest)])
        return f"vision.wait_for({', '.join(map(quoted, names))}{longer})"

    lines = []
    if not target.phrases:
        for step, state in detours:
            lines += [sleep, f"if vision.state() == {quoted(state.name)}:"]
            lines += [f"    {line}" for line in _press(step, patience)]
        return [*lines, sleep]
    lines.append(f"state = {wait_for(detours)}" if detours else wait_for(()))
    for index, (step, state) in enumerate(detours, 1):
        lines.append(f"if state == {quoted(state.name)}:")
        rest = detours[index:]
        inside = [*_press(step, patience), f"state = {wait_for(rest)}"]
        lines += [f"    {line}" for line in inside]
    return [*lines, f"assert state == {quoted(target.name)}"] if detours else lines
