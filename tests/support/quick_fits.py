"""`fit` and `suggest` on files, in this process and with one cheap method."""

from unittest.mock import Mock

from pretextlab.pipeline.fit.request import Request, prepare
from pretextlab.pipeline.fit.run import run_fit, run_suggest
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.store import Store

_ENCODERS = {"text": "tfidf", "image": "pixels"}


def _request(run, path, label, labels, settings):
    labels = list(map(str, labels))
    usual = prepare(run, Request.of_files(str(path), label, (), labels, settings, None, 0))
    encoder = _ENCODERS.get(run.workspace.dataset(usual.data).info.modality, "columns")
    methods = [f"methods.{name}=null" for name in usual.candidates]
    methods.append(f"methods.quick={{encoder: {{kind: {encoder}}}, head: {{kind: ridge}}}}")
    return Request.of_files(str(path), label, (), labels, [*settings, *methods], None, 0)


def fitted(path, label=None, labels=(), settings=(), check=()):
    """The fit's summary."""
    run = Executor(Workspace(Store()))
    recorder = Mock(**{"close.return_value": Mock(run_id=None, view=None)})
    request = _request(run, path, label, labels, settings)
    return run_fit(run, request, recorder, list(map(str, check)))


def suggested(path, count, out, label=None, labels=(), settings=(), at_random=False):
    run = Executor(Workspace(Store()))
    request = _request(run, path, label, labels, settings)
    run_suggest(run, request, count, out, at_random=at_random)
    return out
