"""Finds the frames of the healthy game, from when its test was certified."""

from itertools import count

from loop.kit.promoted.film import Film
from loop.notebook.notebook import Notebook
from loop.promote import find_exports
from loop.records import Certificate, Evidence, Mark, Outcome, Still
from loop.repair.certified import stills_of
from loop.study.program import Study


def healthy_films(study: Study, notebook: Notebook, certificate: Certificate) -> list[Outcome]:
    """Those of the state folder. A clone has none there, but each export carries one."""
    keys = f"certificate-{certificate.number:04}", f"{certificate.champion:04}"
    kept = (film for key in keys for film in notebook.state.pictures.load_films(key))
    exported = (_as_an_outcome(Film.load(folder)) for folder in find_exports(study))
    return [film for film in kept if film.status == "pass" and stills_of(film)] or [
        film for film in exported if stills_of(film)
    ]


def _as_an_outcome(film: Film) -> Outcome:
    stills, numbers = [], count(1)
    for moment in film.moments:
        points = tuple((x, y) for x, y in moment.points)
        marks = (Mark(next(numbers), moment.action, points),) if moment.action else ()
        stills.append(Still(moment.seconds, moment.frame, moment.seen, marks))
    return Outcome(film.seed, "pass", evidence=Evidence(stills=tuple(stills)))
