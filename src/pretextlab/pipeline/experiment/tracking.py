"""What a finished run sends to MLflow."""

from typing import Any

from pretextlab.reporting import tables
from pretextlab.spec.experiment import Experiment, Spec
from pretextlab.tracking.recorder import Recorder


def shared_settings(spec: Spec) -> dict[str, Any]:
    """The parent run's parameters. Each method's own are on its child."""
    return spec.model_dump(mode="json", exclude={"methods"})


def log_methods(
    recorder: Recorder, spec: Spec, summary: dict[str, Any], point: dict[str, Any] | None = None
) -> None:
    """A child run for each curve. In a sweep, `point` holds its `name` and its `settings`."""
    for name in dict.fromkeys(row["features"] for row in summary["curves"]):
        curves = [row for row in summary["curves"] if row["features"] == name]
        settings = {"method": name, "uses_labels": curves[0]["uses_labels"], "seed": spec.seed}
        if isinstance(spec, Experiment):
            method = spec.methods[name].model_dump(mode="json", exclude_none=True)
            if len(method.get("views", ())) == 1:
                (method["views"],) = method["views"]
            settings |= method | {"role": spec.methods[name].effective_role}
        child = f"{name} {point['name']}" if point else name
        recorder.tell(
            "log_child",
            child,
            settings | (point or {}).get("settings", {}),
            curves,
            _numbers(summary, name),
        )


def log_comparison(recorder: Recorder, summary: dict[str, Any]) -> None:
    """A child run for each row of a sweep's table. The sweep's link shows these."""
    for one in summary["compared"]:
        curves = [row for row in summary["curves"] if row["features"] == one["features"]]
        about = {key: curves[0][key] for key in ("role", "uses_labels", "seeds")}
        settings = one["settings"] | about | {"method": one["method"]}
        recorder.tell("log_compared", one["features"], settings, curves)


def _numbers(summary: dict[str, Any], name: str) -> dict[str, Any]:
    numbers: dict[str, Any] = {}
    for section, prefix in (("diagnostics", "diagnostics"), ("pretexts", "pretext")):
        own = [row for row in summary.get(section, ()) if row["features"] == name]
        for position, row in enumerate(own, 1):
            folder = f"{prefix}/{position}" if len(own) > 1 else prefix
            low, high = row.get("interval") or (None, None)
            found = row | {"eps_ci_squared_low": low, "eps_ci_squared_high": high}
            numbers |= {
                f"{folder}/{key}": value for key, value in found.items() if isinstance(value, float)
            }
    for row in summary.get("efficiency", ()):
        if row["features"] == name:
            for key in ("labels_needed", "labels_saved"):
                numbers[f"efficiency/{row['metric']}_{key}"] = row[key]
    for row in summary.get("gains", ()):
        if row["features"] == name:
            low, high = row["interval"] or (None, None)
            found = {"gain": row["difference"], "gain_low": low, "gain_high": high}
            numbers |= {f"{key}_at/{row['n_labels']}": value for key, value in found.items()}
    return numbers


def finish_record(recorder: Recorder, summary: dict[str, Any], status: str) -> dict[str, Any]:
    """Log the run's folder, and note in its summary where the record is."""
    recorder.tell("save_view", tables.metrics_of(summary), _columns(summary), "points" in summary)
    return recorder.finish(summary, result_markdown(summary), status)


def _columns(summary: dict[str, Any]) -> list[str]:
    """For MLflow's table: what a sweep varies, and the main metric at three budgets."""
    axes = summary["points"][0]["settings"] if "points" in summary else {}
    varied = ["seeds" if key == "seed" else key for key in axes]
    varied += ["set", "kind", "seed"] * ("standings" in summary)
    main = [row for row in summary["curves"] if row["metric"] == summary["curves"][0]["metric"]]
    scores = list(dict.fromkeys(f"{row['metric']}_at/{row['n_labels']}" for row in main))
    # More would push the parameters off the screen.
    shown = dict.fromkeys(scores[at] for at in (0, (len(scores) - 1) // 2, -1) if scores)
    parameters = [f"params.`{key}`" for key in ["method", "uses_labels", *varied[:8]]]
    return parameters + [f"metrics.`{key}`" for key in shown]


def result_markdown(summary: dict[str, Any]) -> str:
    parts = [tables.markdown_text(summary[key]) for key in ("conclusion", "note") if summary[key]]
    parts += [table.markdown() for table in tables.main_tables(summary)]
    return "\n\n".join(parts)
