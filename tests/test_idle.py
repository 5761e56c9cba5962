"""Idle animation is not a response, and a response beside it still is."""

from itertools import cycle, islice

import pytest
from PIL import Image, ImageDraw

from loop.kit import pixels
from loop.kit.idle import Idle, watch_idle


def frame(*squares, background="navy"):
    image = Image.new("RGB", (640, 360), background)
    for x, y, size in squares:
        ImageDraw.Draw(image).rectangle((x, y, x + size, y + size), "white")
    return pixels.jpeg(image)


def test_the_part_of_an_animation_that_no_frame_caught_is_no_response():
    idle = Idle([frame((x, 40, 60)) for x in (40, 44, 40, 44)])
    assert not idle.broken_by(frame((70, 40, 60)))
    assert idle.broken_by(frame((44, 40, 60), (400, 200, 45)))


def test_things_that_wander_raise_the_bar():
    def rocks(step):
        return [(20 + 14 * step, y, 40) for y in (30, 140, 250)]

    idle = Idle([frame(*rocks(step)) for step in range(6)])
    assert idle.wanders
    assert not idle.since(frame(*rocks(20))).broken_by(frame(*rocks(30)))
    assert idle.broken_by(frame(*rocks(5), (300, 50, 250)))


def test_a_loader_and_a_title_that_slides_in_are_waited_out():
    slide = [frame((250, y, 120)) for y in (200, 150, 100, 50)]
    looks = iter([frame(background="black")] * 3 + slide + [slide[-1]] * 20)
    assert set(watch_idle(lambda: next(looks), lambda ms: None)) == {slide[-1]}


@pytest.mark.parametrize("phase", range(0, 14, 3))
def test_a_prompt_that_blinks_slowly_is_idle_animation(phase):
    on, off = frame((200, 200, 80)), frame()
    looks = islice(cycle([on] * 7 + [off] * 7), phase, None)
    idle = Idle(watch_idle(lambda: next(looks), lambda ms: None))
    assert not (idle.broken_by(on) or idle.broken_by(off))


@pytest.mark.parametrize("ends_at", [2, 5, 9])
def test_a_glow_that_ends_in_the_judged_region_does_not_blind_the_judge(ends_at):
    region, glowing, plain = (0.49, 0.49, 0.52, 0.53), frame((310, 170, 24)), frame()
    looks = iter([glowing] * ends_at + [plain] * 40)
    idle = Idle(watch_idle(lambda: next(looks), lambda ms: None, regions=[region]), region)
    assert idle.broken_by(glowing)
    assert not idle.broken_by(plain)


def test_a_sprite_that_shimmers_in_a_small_region_is_at_rest():
    def striped(shift):
        image = Image.new("RGB", (640, 360), "black")
        for x in range(300 + shift, 360, 3):
            ImageDraw.Draw(image).line((x, 160, x, 220), "white")
        return pixels.jpeg(image)

    idle = Idle([striped(n % 3) for n in range(6)], (0.5, 0.5, 0.5375, 0.55))
    assert not idle.broken_by(striped(1))
    assert idle.broken_by(frame())
