"""A coder and a task that follow a script, and the records that a night leaves in git."""

import json

from studies import git, make_study

from loop import api


class Edits:
    """Writes each text to `path` in turn, and then has nothing left to try."""

    def __init__(self, path, *texts, before_turn=lambda: None):
        self.path, self.texts, self.before_turn, self.briefs = path, list(texts), before_turn, []

    def propose(self, turn):
        self.before_turn()
        self.briefs.append(turn.brief)
        if not self.texts:
            return None
        return api.Edit(f"Edit {len(self.briefs)}", {self.path: self.texts.pop(0)})


class Attempts:
    """`play` is given the text of `answer` and the attempt's number, which starts at 1."""

    def __init__(self, play):
        self.play, self.count = play, 0

    def attempt(self, files, seed):
        self.count += 1
        result = self.play(files["answer"].decode(), self.count)
        return api.Result(passed=result) if isinstance(result, bool) else result


def answer_study(folder, **settings):
    return make_study(folder, {"edit": "answer", "command": {}, **settings}, {"answer": "old"})


def night(study, coder, task=None, **options):
    """One worker and one seed, so that the attempts come in the same order each time."""
    return api.run(study, coder=coder, task=task, **{"workers": 1, "seed": 1, **options})


def records(study):
    return _stored(study, lambda path: path.endswith("/record.json"))


def certificates(study):
    return _stored(study, lambda path: "/certificates/" in path)


def statuses(entry, kind="outcomes"):
    return [outcome["status"] for outcome in entry.get(kind, [])]


def _stored(study, is_wanted):
    paths = git(study, "ls-tree", "-r", "--name-only", "nightloop/s", "experiments/s").split()
    return [json.loads(git(study, "show", f"nightloop/s:{p}")) for p in paths if is_wanted(p)]
