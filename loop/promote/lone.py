"""`promote --to`: one test, with a kit and a workflow of its own."""

from pathlib import Path

from loop.errors import BadInput
from loop.promote import manifest
from loop.promote.browser_study import Contender
from loop.promote.places import Place
from loop.promote.plan import PromotionPlan, next_steps
from loop.promote.values import Champion, PromoteOptions
from loop.study.text_file import shown_path
from loop.system.listener import Listener


def plan_export(
    champion: Champion, folder: Path, options: PromoteOptions, listener: Listener
) -> PromotionPlan:
    run, name = champion.run, champion.run.study.name
    place = Place(run.repository, folder, options.branch)
    for near in (place, place.within("..")):
        if near.folder.is_relative_to(place.root) and manifest.is_a_suite(near):
            raise BadInput(f"{shown_path(near.folder)} is a suite. Add to it with --suite")
    candidate = Contender(champion, place.folder, options)
    manifest.changes_for(place, candidate.draft.alone(place, name), [])  # before any time is spent
    tried = candidate.tried(listener)
    assert tried is not None
    if tried.test is None:
        return PromotionPlan(place, {}, [], "", tried.about, [], False, left_out=[name])
    changes = manifest.changes_for(place, tried.test.alone(place, name), tried.about)
    verb = "Update" if manifest.read(place) else "Add"
    subject = f"{verb} the {'nightly ' if options.nightly else ''}game test of {name}"
    steps = next_steps(place, [run], tried.test.secrets, options.nightly)
    return PromotionPlan(place, changes, [run], subject, tried.about, steps, tried.certified)
