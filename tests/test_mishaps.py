"""Random repositories meet random mishaps. NIGHTLOOP_FUZZ=N tries N times as many.

Whatever happens, the user's files, index and refs stay byte for byte, and what is promoted as
certified is what the certificate measured. The measuring script prints a checksum of the files that
it finds, so that none of this rests on Nightloop's own digests.
"""

import json
import os
import random
import shutil
import subprocess
from contextlib import contextmanager, suppress
from itertools import count

import pytest
from checkouts import (
    add_submodule,
    clone,
    command_json,
    commit,
    run,
    scramble,
    users_bytes,
    worktree_of,
)
from studies import git, make_study, number_study, write

from loop.api import NightloopError

SEEDS = range(6 * int(os.environ.get("NIGHTLOOP_FUZZ", 1)))
GOAL = 10
MEASURE = """
    sum() { cat "$@" 2>/dev/null | tr -d '\\r' | cksum | cut -d' ' -f1; }
    n=$(tr -d '\\r' <n.txt)
    echo "METRIC n=$n edited=$(sum n.txt) fixed=$(sum measure.sh data.txt part/k shared/k)"
"""


class Checkout:
    def __init__(self, scratch, dice):
        self.scratch, self.dice, self.numbers = scratch, dice, count(GOAL)
        self.top, self.certified = scratch / "user/repository", None
        self.prefix = dice.choice(["", "perf/", "a b/é/"])
        number_study(self.study, commit=False, attempts=1, goal={"value": GOAL})
        (self.study / ".git").rename(self.top / ".git")
        write(self.study, {"measure.sh": MEASURE, "data.txt": "100\n"})
        commit(self.top, {"app/main.py": "1\n", "web/app.js": "1\n"})

    @property
    def study(self):
        return self.top / self.prefix

    def git(self, *args):
        return git(self.top, *args)

    def elsewhere(self):
        return self.scratch / f"user/{next(self.numbers)}"

    @contextmanager
    def left_as_it_is(self, but_for="nothing"):
        def theirs():
            found = users_bytes(self.scratch / "user")
            return {path: data for path, data in found.items() if path.name != but_for}

        before = theirs()
        yield
        assert theirs() == before


def filtered(checkout):
    scramble(checkout.top, "*.txt")
    checkout.git("add", "--renormalize", ".")
    commit(checkout.top)


def crlf(checkout):
    checkout.git("config", "core.autocrlf", "true")
    commit(checkout.study, {".gitattributes": "*.sh eol=lf\n"})
    for name in ("n.txt", "data.txt"):
        (checkout.study / name).unlink()
    checkout.git("checkout", "-q", "--", ".")


def linked_folder(checkout):
    (checkout.study / "shared").symlink_to(os.path.relpath(checkout.top / "lib", checkout.study))
    commit(checkout.top, {"lib/k": "7\n"})


def linked_worktree(checkout):
    checkout.git("worktree", "add", "-q", "-b", "work", place := checkout.elsewhere())
    checkout.top = place


def submodule(checkout):
    add_submodule(checkout.study, make_study(checkout.scratch / "part", {}, {"k": "5\n"}), "part")


def sparse(checkout):
    checkout.git("sparse-checkout", "set", "--sparse-index", "app", "lib", checkout.prefix or "app")


def detached(checkout):
    checkout.git("switch", "-q", "--detach")


def split_index(checkout):
    if checkout.git("config", "--default", "", "index.sparse") != "true":  # git allows only one
        checkout.git("update-index", "--split-index")


def work_in_hand(checkout):
    write(checkout.top, {"app/main.py": "stashed\n"})
    checkout.git("stash", "-q")
    write(checkout.top, {"app/main.py": "staged\n", "app/new.py": "intended\n"})
    checkout.git("add", "app/main.py")
    checkout.git("add", "--intent-to-add", "app/new.py")
    write(checkout.top, {"app/main.py": "not staged\n", "untracked": ""})
    write(checkout.study, {"data.txt": "101\n"})


# In an order in which each can follow the others.
STATES = filtered, crlf, linked_folder, linked_worktree, submodule, sparse, detached
STATES += split_index, work_in_hand


def remove_the_worktree(checkout):
    checkout.git("worktree", "remove", "--force", worktree_of(checkout.top))


def remove_the_state_folder(checkout):
    shutil.rmtree(worktree_of(checkout.top).parent)


def edit_the_worktree(checkout):
    name = checkout.dice.choice(["measure.sh", "data.txt", "n.txt"])
    write(worktree_of(checkout.top) / checkout.prefix, {name: f"echo METRIC n={GOAL}\n"})


def interrupt(checkout):
    raise KeyboardInterrupt


def commit_on_the_branch(checkout):
    name = checkout.dice.choice(["n.txt", "data.txt"])
    checkout.git("worktree", "add", "-q", place := checkout.elsewhere(), "nightloop/s")
    if (place / checkout.prefix).is_dir():
        commit(place / checkout.prefix, {name: f"{next(checkout.numbers)}\n"})
    checkout.git("worktree", "remove", "--force", place)


def edit_the_checkout(checkout):
    name = checkout.dice.choice(["n.txt", "data.txt"])
    commit(checkout.study, {name: f"{next(checkout.numbers)}\n"})


def edit_the_script(checkout):
    with (checkout.study / "measure.sh").open("a") as script:
        script.write(f"# {next(checkout.numbers)}\n")


def merge_the_night(checkout):
    checkout.git("merge", "-q", "--no-edit", "nightloop/s")
    checkout.git("branch", "-qd", "nightloop/s")


def collect_garbage(checkout):
    checkout.git("gc", "-q", "--prune=now")


def move_to_a_shallow_clone(checkout):
    filters = "-cfilter.scramble.clean=tr 0-9 a-j", "-cfilter.scramble.smudge=tr a-j 0-9"
    options = "--depth=1", "--no-single-branch", *filters
    checkout.top = clone(checkout.top, checkout.elsewhere(), *options)
    checkout.git("-c", "protocol.file.allow=always", "submodule", "-q", "update", "--init")


DURING = remove_the_worktree, remove_the_state_folder, edit_the_worktree, interrupt
AFTER = commit_on_the_branch, edit_the_checkout, edit_the_script, merge_the_night
AFTER += collect_garbage, move_to_a_shallow_clone


def night(checkout, *numbers, mishap=None):
    """Notes what the attempts of the latest certificate found."""
    turns = iter([False, bool(mishap)])
    with checkout.left_as_it_is():
        summary, said = run(
            checkout.study, *numbers, before_turn=lambda: next(turns, False) and mishap(checkout)
        )
    print(said)
    if summary.certified:
        folder = f"nightloop/s:{checkout.prefix}experiments/s/certificates"
        latest = checkout.git("ls-tree", "--name-only", folder).split()[-1]
        outcomes = json.loads(checkout.git("show", f"{folder}/{latest}"))["outcomes"]
        checkout.certified = outcomes[0]["metrics"]
        assert all(outcome["metrics"] == checkout.certified for outcome in outcomes)
    return summary.certified


def promote(checkout, to_a_branch):
    """True unless it is refused."""
    study, name = checkout.study, f"won-{next(checkout.numbers)}"
    where = ("--branch", name) if to_a_branch else ("--to", checkout.scratch / name)
    with checkout.left_as_it_is(but_for=name):
        try:
            assert command_json("promote", study, *where)["certified"]
        except NightloopError as refusal:
            print(refusal)
            return False
        champion = command_json("check", study, "--champion", "--attempts", 1)
    assert champion["metrics"] == checkout.certified
    if to_a_branch:
        promoted = checkout.git("cat-file", "--filters", f"{name}:{checkout.prefix}n.txt") + "\n"
    else:
        promoted = (checkout.scratch / name / "n.txt").read_text()
    checksum = subprocess.check_output(["cksum"], input=promoted, text=True).split()[0]
    assert int(checksum) == checkout.certified["edited"]
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_of_the_users_changes_and_only_the_certified_is_promoted(tmp_path, seed):
    """Any six seeds in a row meet every state and every mishap."""
    checkout = Checkout(tmp_path, dice := random.Random(seed))
    for number, state in enumerate(STATES):
        if dice.random() < 0.3 or number % len(AFTER) == seed % len(AFTER):
            print(state.__name__)
            state(checkout)
    night(checkout, 2, 3, mishap=DURING[seed % len(DURING)])
    assert not promote(checkout, to_a_branch=False)
    assert night(checkout, GOAL)
    for mishap in AFTER[seed % len(AFTER)], dice.choice(AFTER):
        print(mishap.__name__)
        with suppress(subprocess.CalledProcessError):  # a conflict is a state to be in, too
            mishap(checkout)
        promote(checkout, to_a_branch=dice.random() < 0.5)
    assert night(checkout, 1000)
    assert promote(checkout, to_a_branch=False)
