"""Two ways to run the chain's steps. Both run a step once, however often it is asked for."""

from typing import Any

from pretextlab.learners.torch_workers import RESOURCE, has_gpu_worker
from pretextlab.reporting.recorder import Recorder
from pretextlab.spec.networks import Trained
from pretextlab.steps.site import Site
from pretextlab.store.digests import digest_of_json


class InPrefect:
    """One after the other, each as a task run."""

    def __init__(self, site: Site, recorder: Recorder) -> None:
        self.site, self.recorder = site, recorder
        self.results: dict[str, Any] = {}

    def __call__(self, task: Any, method: str, *arguments: Any) -> Any:
        key = repr((task.name, arguments))
        if key not in self.results:
            named = task.with_options(task_run_name=f"{task.name} {method}".strip())
            with self.recorder.following(method):
                self.results[key] = named(self.site, *arguments)
        return self.results[key]


class OnDask:
    """All at once, as futures. Plain Dask tasks cost a thirtieth of what Prefect's would there."""

    def __init__(self, site: Site, client: Any, run_id: str) -> None:
        self.site, self.client, self.run_id = Site(site.store), client, run_id
        self.futures: dict[str, Any] = {}

    def __call__(self, task: Any, method: str, *arguments: Any) -> Any:
        key = f"{task.name}-{digest_of_json([self.run_id, _described(arguments)])}"
        if key not in self.futures:
            step = task.fn.__wrapped__
            trains = any(isinstance(one, Trained) and one.device != "cpu" for one in arguments)
            needs = {RESOURCE: 1} if trains and has_gpu_worker(self.client) else None
            future = self.client.submit(step, self.site, *arguments, key=key, resources=needs)
            self.futures[key] = future
        return self.futures[key]


def _described(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    # The text of a future changes with its state; its key, like a reference's, does not.
    return getattr(value, "key", None) or repr(value)
