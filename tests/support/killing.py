"""`python killing.py WORK FOLDER` kills `save`, `predict` or a `run` 20 times, and prints as JSON
what each kill left, and what was left after the next use.

Each victim is a fork, so it pays for no import. It gets SIGKILL before a line of pretextlab that
is drawn at random from those which an unbroken victim runs in the files that write.
The parent does none of the work, since a fork would wait for thread pools that it lacks.
"""

import gc
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pandas as pd

import pretextlab
from pretextlab.model import prediction, result_parts
from pretextlab.store.runs import read_summary

KILLS = 20
RELEASED = Path(__file__).parents[1] / "formats" / "v2"
NEW_ROWS = RELEASED / "data/table-new.csv"
PACKAGE = str(Path(pretextlab.__file__).parent)
# Most lines compute, and kills among them all leave the same. Those of these files write.
WRITERS = (
    *("drafts.py", "outputs.py", "runs.py", "state.py", "store.py", "manifest.py", "saving.py"),
    *("parts.py", "predictor.py", "prediction.py", "publishing.py", "writer.py"),
    "output_folder.py",
)


def forked(work, fatal_line=None):
    """What `work` returns in a child, with the number of lines that it ran. None if killed."""
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        with os.fdopen(reading) as pipe:
            answer = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status == (0 if fatal_line is None else -signal.SIGKILL), status
        return json.loads(answer or "null")
    lines = 0

    def count(frame, event, argument):
        nonlocal lines
        lines += event == "line"
        if lines == fatal_line:
            os.kill(os.getpid(), signal.SIGKILL)
        return count

    def follow(frame, event, argument):
        folder, name = os.path.split(frame.f_code.co_filename)
        return count if name in WRITERS and folder.startswith(PACKAGE) else None

    try:
        signal.alarm(300)
        threading.settrace(follow)
        sys.settrace(follow)
        answer = work()
        if fatal_line:  # Its moment was after the last line.
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(writing, json.dumps([answer, lines]).encode())
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


class Save:
    def __init__(self):
        self.model = pretextlab.load(RELEASED / "fits/table")

    def prepare(self):
        pass

    def work(self, folder="model"):
        self.model.save(folder)

    def result(self):
        if Path("model").exists():
            return pretextlab.load("model").predict_proba(pd.read_csv(NEW_ROWS)).tolist()
        return None

    def use_again(self):
        self.work("another")


class Predict:
    def __init__(self):
        self.predictor = pretextlab.load(RELEASED / "mlflow/fit/data").predictor_

    def prepare(self):
        self.work(NEW_ROWS)

    def work(self, data=RELEASED / "data/table.csv"):
        prediction.PIECE_ROWS = 40
        prediction.predict_file(self.predictor, data, "out.csv")

    def result(self):
        return Path("out.csv").read_text()

    use_again = prepare


class PredictFolder(Predict):
    def work(self, data=RELEASED / "data/table.csv"):
        prediction.PIECE_ROWS, result_parts.PART_BYTES = 40, 1
        prediction.predict_file(self.predictor, data, "out/")

    def result(self):
        return {path.name: path.read_bytes().hex() for path in Path("out").iterdir()}


class Run:
    def prepare(self):
        """The figure would take most of the time."""
        with suppress(FileNotFoundError):
            shutil.copytree("../first/home/store/figures", "home/store/figures")

    def work(self):
        spec = {
            "source": {"kind": "table", "path": str(RELEASED / "data/table.csv")},
            "methods": {"psi": {"encoder": {"kind": "columns"}, "role": "learned"}},
            "head": {"kind": "prototypes"},
            "evaluation": {"budgets": [10], "draws": 2},
        }
        return pretextlab.run(spec).summary["folder"]

    def result(self):
        return list(map(self.content, Path().glob("home/runs/[!.]*")))

    def content(self, folder):
        files = sorted(path.name for path in folder.iterdir())
        psi = pretextlab.load(folder).transform(pd.read_csv(NEW_ROWS)).tolist()
        return [read_summary(folder)["curves"], files, psi]

    def use_again(self):
        (unbroken,) = Path().glob("../first/home/runs/[!.]*")
        assert self.content(Path(self.work())) == self.content(unbroken)


def enter(folder):
    (folder / "tmp").mkdir(parents=True)
    os.chdir(folder)
    os.environ["PRETEXTLAB_HOME"] = str(folder / "home")


def drafts():
    """Whatever is hidden or temporary, but for the store's own folders."""
    hidden = [*Path().rglob(".*"), *Path().rglob(".drafts/*"), *Path().glob("tmp/*")]
    return sorted({str(path) for path in hidden if path.name not in (".drafts", ".locks")})


def main(name, folder):
    def unbroken():
        case.prepare()
        old = case.result()
        case.work()
        return old, case.result(), list(sys.modules)

    def examined():
        try:
            found = case.result()
            left = "old" if found == old else "new" if found == new else "wrong"
        except Exception as error:
            left = repr(error)
        before = drafts()
        case.use_again()
        return {"left": left, "drafts": before, "drafts_after_use": drafts()}

    def start_in(place):
        enter(folder / place)
        forked(case.prepare)

    tempfile.tempdir = "tmp"
    case = {"save": Save, "predict": Predict, "folder": PredictFolder, "run": Run}[name]()
    enter(folder / "first")
    (old, new, modules), _ = forked(unbroken)
    for module in modules:
        with suppress(ImportError):
            import_module(module)
    gc.freeze()
    start_in("counted")
    _, lines = forked(case.work)
    moments, report = random.Random(0), []
    for kill in range(KILLS):
        start_in(str(kill))
        # Spread evenly, and the last one when the work is done.
        forked(case.work, 1 + int((kill + moments.random()) * lines / (KILLS - 1)))
        report.append(forked(examined)[0])
    print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
