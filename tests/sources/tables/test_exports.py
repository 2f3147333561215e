"""Exports of labelling tools: as the data, as files of labels, and as new rows."""

import json
import random
import zipfile

import pytest
from PIL import Image
from table_files import by_row, csv_text, ingested, read_new_rows, saved, workbook

from pretextlab.errors import InputError
from pretextlab.pipeline.user_source import with_other_labels
from pretextlab.sources.dataset import LABEL, Dataset
from pretextlab.sources.images.source import Images
from pretextlab.sources.tables.row_ids import ROW_ID, checksum_of_cells, row_id
from pretextlab.sources.tables.source import Table

TEXTS = [f'Ticket {n} says "help", and goes on a while' for n in range(12)]
TASKS = [{"text": text} for text in TEXTS]
CLASSES = {0: "billing", 2: "login", 3: "billing", 7: "late parcel"}
CHOSEN = {row: [name] for row, name in CLASSES.items()}
TAGS = CHOSEN | {3: ["billing", "login"]}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_csv(rows, names, separator=","):
    def cell(value):
        return json.dumps(value) if isinstance(value, dict | list) else value

    return csv_text([names, *([cell(row.get(it, "")) for it in names] for row in rows)], separator)


def doccano_rows(tasks, chosen):
    return [
        task | {"id": 11 - n, "label": chosen.get(n, []), "Comments": []}
        for n, task in enumerate(tasks)
    ]


def doccano_csv(tasks, chosen):
    rows = doccano_rows(tasks, chosen)
    joined = [row | {"label": "#".join(row["label"]), "Comments": "ask Ann"} for row in rows]
    return as_csv(joined, list(rows[0]))


def fasttext(tasks, chosen):
    words = (" ".join(f"__label__{it}" for it in chosen.get(n, [])) for n in range(len(tasks)))
    pairs = zip(words, tasks, strict=True)
    return csv_text([f"{labels} {task['text']} __comment__hm"] for labels, task in pairs)


def zipped(members):
    def write(path):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return write


def doccano_zip(tasks, chosen):
    """Both users have labelled row 0."""
    users = {"ann": {0, 2}, "bob": set(chosen) - {2}}
    parts = {name: {n: chosen[n] for n in rows if n in chosen} for name, rows in users.items()}
    files = {f"{name}.jsonl": lines(doccano_rows(tasks, it)) for name, it in parts.items()}
    return zipped(files | {"idle.jsonl": ""})


def annotation(names, control="topic", kind="choices", **more):
    result = {"from_name": control, "to_name": "text", "type": kind, "value": {kind: names}}
    return {"id": 1, "completed_by": 1, "lead_time": 2.5, "result": [result]} | more


def studio_tasks(tasks, annotations):
    guesses = [annotation(["guessed"])]
    others = {"predictions": guesses, "drafts": guesses, "project": 3, "meta": {}}
    return json.dumps(
        [
            {"id": 11 - n, "data": task, "annotations": annotations.get(n, []), **others}
            for n, task in enumerate(tasks)
        ]
    )


def studio_json(tasks, chosen):
    return studio_tasks(tasks, {n: [annotation(names)] for n, names in chosen.items()})


def studio_rows(tasks, chosen):
    """A row for each annotation, of which task 0 has two."""
    rows = []
    for n, task in [*enumerate(tasks), (0, tasks[0])]:
        row = task | {"id": 11 - n}
        if names := chosen.get(n):
            row["topic"] = names[0] if len(names) == 1 else {"choices": names}
        made = {"annotator": len(rows) % 2, "annotation_id": len(rows) + 1, "lead_time": n + 0.5}
        made |= {"created_at": f"2024-03-{n + 1:02}T10:00:00Z", "updated_at": "2024-04-01T10:00Z"}
        rows.append(row | (made if names else dict.fromkeys(made)))
    return rows


def studio_csv(tasks, chosen, separator=","):
    rows = studio_rows(tasks, chosen)
    return as_csv(rows, sorted({name for row in rows for name in row}), separator)


def asked(n, task, **more):
    hashes = {"_input_hash": -n, "_task_hash": random.Random(n).getrandbits(30), "_timestamp": n}
    return task | hashes | {"_session_id": "a", "meta": {"score": n / 20}} | more


def prodigy_choice(tasks, chosen):
    names = ["billing", "login", "late parcel"]
    options = [{"id": at, "text": name} for at, name in enumerate(names)]
    return lines(
        asked(n, task, options=options, accept=[*map(names.index, chosen.get(n, ["login"]))])
        | {"answer": "accept" if n in chosen else ["ignore", "reject"][n % 2]}
        for n, task in enumerate(tasks)
    )


def prodigy_binary(tasks, chosen):
    return lines(
        asked(n, task, label=name, answer="accept" if name in chosen.get(n, ()) else other)
        for name, other in (("billing", "reject"), ("login", "reject"), ("late parcel", "ignore"))
        for n, task in enumerate(tasks)
    )


FORMS = {
    "doccano.jsonl": lambda *given: lines(doccano_rows(*given)),
    "doccano.json": lambda *given: json.dumps(doccano_rows(*given)),
    "doccano.csv": doccano_csv,
    "doccano.zip": doccano_zip,
    "all.zip": lambda *given: zipped({"all.jsonl": lines(doccano_rows(*given))}),
    "studio.json": studio_json,
    "studio-min.json": lambda *given: json.dumps(studio_rows(*given)),
    "studio.csv": studio_csv,
    "studio.tsv": lambda *given: studio_csv(*given, "\t"),
    "choice.jsonl": prodigy_choice,
    "binary.jsonl": prodigy_binary,
}


def exported(folder, form, tasks=TASKS, chosen=CHOSEN):
    if callable(content := FORMS[form](tasks, chosen)):
        content(folder / form)
        return folder / form
    return saved(folder, content, form)


def read(path, **settings):
    return ingested(path, test_fraction=0, **settings)


def plain(folder, text="text"):
    """Its ids are those of the tools, in another order."""
    return saved(folder, [["id", text], *enumerate(TEXTS)])


@pytest.mark.parametrize("form", FORMS)
def test_an_export_is_data_labels_and_new_rows(tmp_path, form):
    path = exported(tmp_path, form)
    dataset = read(path)
    assert by_row(dataset, LABEL) == CLASSES
    assert (dataset.info.inputs, dataset.info.warnings) == ({"text": "text"}, [])
    assert list(by_row(dataset, "text").values()) == TEXTS

    joined = read(plain(tmp_path, "body"), labels=str(path))
    assert by_row(joined, LABEL) == CLASSES
    assert (joined.info.inputs, joined.info.warnings) == ({"body": "text"}, [])
    (rows,) = read_new_rows(path, (dataset if "studio" in form else joined).info)
    assert rows[0].to_pylist() == TEXTS


@pytest.mark.parametrize("form", FORMS)
def test_several_names_in_a_row_are_tags(tmp_path, form):
    assert by_row(read(exported(tmp_path, form, chosen=TAGS)), LABEL) == TAGS


@pytest.mark.parametrize("form", FORMS)
def test_rows_are_found_by_the_ids_of_suggest(tmp_path, form):
    cells = [{"id": str(n), "text": TEXTS[n // 2], "kind": ""} for n in range(24)]
    data = saved(tmp_path, as_csv(cells, list(cells[0])))
    rows = random.Random(0).sample(range(24), 12)
    ids = {n: row_id(n, checksum_of_cells(cells[n].values())) for n in rows}
    tasks = [{ROW_ID: ids[n]} | cells[n] | {"model_guess": "login"} for n in rows]
    dataset = read(data, label="kind", labels=str(exported(tmp_path, form, tasks)))
    assert by_row(dataset, LABEL) == {rows[n]: name for n, name in CLASSES.items()}


def test_an_unfilled_file_to_import_has_no_labels(tmp_path):
    tasks = [{ROW_ID: f"{n}"} | task for n, task in enumerate(TASKS)]
    studio = json.dumps([{"data": task} for task in tasks])
    for content in (studio, lines(task | {"label": []} for task in tasks)):
        path = saved(tmp_path, content, "todo.json")
        assert (read(path).info.inputs, read(path).info.label_names) == ({"text": "text"}, {})
        assert read(plain(tmp_path), labels=str(path)).info.label_names == {}


def test_fasttext_lines_without_a_label_keep_their_first_word(tmp_path):
    chosen = {0: ["a"], 5: ["b"]}
    path = saved(tmp_path, fasttext(TASKS, chosen), "all.txt")
    users = {"ann.txt": fasttext(TASKS, {0: ["a"]}), "bob.txt": fasttext(TASKS, {5: ["b"]})}
    zipped(users)(tmp_path / "users.zip")
    joined = read(plain(tmp_path), labels=str(path))
    for dataset in (read(path), read(tmp_path / "users.zip"), joined):
        assert by_row(dataset, LABEL) == {0: "a", 5: "b"}
        assert list(by_row(dataset, "text").values()) == TEXTS


def test_doccanos_users_must_agree_also_in_an_unpacked_folder(tmp_path):
    for user, chosen in (("ann", CHOSEN), ("bob", {0: ["login"], 1: ["login"]})):
        saved(tmp_path, lines(doccano_rows(TASKS, chosen)), f"users/{user}.jsonl")
    dataset = read(tmp_path / "users")
    assert dataset.count("train") == 12
    assert by_row(dataset, LABEL) == {1: "login", 2: "login", 3: "billing", 7: "late parcel"}
    assert "disagree, and so no label (line 1)" in dataset.info.warnings[0]


@pytest.mark.parametrize(
    "row",
    [
        lambda text, names: {"data": text, "label": names},
        lambda text, names: {"text": text, "label": names},
        lambda text, names: {"text": text, "annotation_approver": None, "labels": names},
        lambda text, names: {
            "text": text,
            "cats": names,
            "entities": [[0, 6, "A"]],
            "Comments": [],
        },
        lambda text, names: {"text": text, "label": "".join(names), "Comments": []},
    ],
)
def test_doccanos_other_keys(tmp_path, row):
    rows = ({"id": n} | row(text, CHOSEN.get(n, [])) for n, text in enumerate(TEXTS))
    dataset = read(saved(tmp_path, lines(rows), "old.jsonl"))
    assert (by_row(dataset, LABEL), dataset.info.inputs) == (CLASSES, {"text": "text"})


def test_in_other_json_an_empty_list_is_a_row_with_no_tag(tmp_path):
    rows = ({"id": n, "text": text, "label": TAGS.get(n, [])} for n, text in enumerate(TEXTS))
    assert by_row(read(saved(tmp_path, lines(rows), "own.jsonl")), LABEL)[1] == []


def test_ground_truth_decides_and_else_all_annotations_must_agree(tmp_path):
    a, b = annotation(["a"]), annotation(["b"])
    skipped, truth = b | {"was_cancelled": True}, b | {"ground_truth": True}
    made = {0: [a, a], 1: [a, b], 2: [a, truth, a], 3: [skipped], 4: [skipped, a]}
    dataset = read(saved(tmp_path, studio_tasks(TASKS, made), "export.json"))
    assert by_row(dataset, LABEL) == {0: "a", 2: "b", 4: "a"}
    assert "disagree, and so no label (item 2)" in dataset.info.warnings[0]


@pytest.mark.parametrize(
    ("kind", "values", "labels"),
    [
        ("taxonomy", [[["money", "refund"]], [["post"]]], ["money > refund", "post"]),
        ("rating", [4, 1], ["4", "1"]),
        ("number", [0, 2.5], [0, 2.5]),
    ],
)
def test_other_controls_of_label_studio(tmp_path, kind, values, labels):
    made = {n: [annotation(value, kind=kind)] for n, value in enumerate(values)}
    rows = studio_rows(TASKS, {0: ["x"], 1: ["x"]})[:-1]
    for row, value in zip(rows, values, strict=False):
        row["topic"] = [{kind: value}]
    for content in (studio_tasks(TASKS, made), json.dumps(rows), as_csv(rows, sorted(rows[0]))):
        assert by_row(read(saved(tmp_path, content)), LABEL) == dict(enumerate(labels))


@pytest.mark.parametrize("form", ["studio.json", "studio-min.json", "studio.csv"])
def test_the_controls_name_and_the_usual_one_both_name_the_labels(tmp_path, form):
    path = exported(
        tmp_path, form, [task | {"channel": "ab"[len(task["text"]) % 2]} for task in TASKS]
    )
    for settings in ({}, {"label": "label"}, {"label": "topic"}):
        dataset = read(path, mixed=True, **settings)
        assert (by_row(dataset, LABEL), dataset.info.label_names) == (CLASSES, {LABEL: "topic"})
        assert list(dataset.info.inputs) in (["text", "channel"], ["channel", "text"])
    with pytest.raises(InputError, match="no column 'tpoic'"):
        read(path, label="tpoic")


def test_several_controls_are_a_question(tmp_path):
    both = {"result": annotation(["a"])["result"] + annotation(["now"], "urgency")["result"]}
    rows = [row | {"urgency": row.get("topic") and "now"} for row in studio_rows(TASKS, {0: ["a"]})]
    for content in (studio_tasks(TASKS, {0: [both]}), as_csv(rows, sorted(rows[0]))):
        path = saved(tmp_path, content)
        with pytest.raises(InputError, match="any of 'topic', 'urgency'"):
            read(path)
        dataset = read(path, label="urgency", mixed=True)
        assert (by_row(dataset, LABEL), dataset.info.inputs) == ({0: "now"}, {"text": "text"})


@pytest.mark.parametrize("form", ["studio.json", "studio-min.json", "studio.csv"])
def test_labels_that_were_imported_with_the_data_are_kept(tmp_path, form):
    tasks = [task | {"label": "login" if n in (0, 1) else ""} for n, task in enumerate(TASKS)]
    dataset = read(exported(tmp_path, form, tasks))
    assert by_row(dataset, LABEL) == CLASSES | {1: "login"}


def test_one_label_that_prodigy_asked_about_gives_two_classes(tmp_path):
    answers = ["accept", "reject", "ignore"] * 4
    rows = (asked(n, task, label="SPAM", answer=answers[n]) for n, task in enumerate(TASKS))
    labels = by_row(read(saved(tmp_path, lines(rows), "spam.jsonl")), LABEL)
    assert labels == {n: ["SPAM", "not SPAM"][n % 3] for n in range(12) if n % 3 < 2}


def test_spans_are_refused_as_labels_but_not_as_new_rows(tmp_path):
    span = {"start": 0, "end": 6, "labels": ["A"]}
    made = annotation(["A"]) | {"result": [{"from_name": "entity", "value": span}]}
    info = read(plain(tmp_path)).info
    for content in (
        lines(doccano_rows(TASKS, {1: [[0, 6, "A"]]})),
        studio_tasks(TASKS, {1: [made]}),
        json.dumps([row | {"entity": [span]} for row in studio_rows(TASKS, {})[1:]][::-1]),
        lines(asked(n, it, answer="accept", spans=[span] * n) for n, it in enumerate(TASKS)),
    ):
        path = saved(tmp_path, content, "spans.json")
        with pytest.raises(InputError, match=r"(line|item) [12] marks spans or regions"):
            read(path)
        assert sum(map(len, read_new_rows(path, info))) == 12


def test_an_export_of_numbers_finds_its_rows_by_all_shared_cells(tmp_path):
    draw = random.Random(0)
    cells = [[f"{n % 4}.50", f"0{n // 4}", draw.choice(["True", "False"])] for n in range(12)]
    data = saved(tmp_path, [["a", "b", "c"], *cells])
    tasks = [{"a": float(a), "b": int(b), "c": c == "True"} for a, b, c in cells]
    for form in ("studio.json", "studio-min.json", "studio.csv"):
        dataset = read(data, labels=str(exported(tmp_path, form, tasks)))
        assert (by_row(dataset, LABEL), list(dataset.info.inputs)) == (CLASSES, ["a", "b", "c"])


def test_labels_whose_rows_are_not_in_the_data_are_named(tmp_path):
    edited = [{"text": "Another one"}, *TASKS[1:]]
    dataset = read(plain(tmp_path), labels=str(exported(tmp_path, "doccano.jsonl", edited)))
    assert "line 1: no row of the data has the same 'text'" in dataset.info.warnings[0]
    others = exported(tmp_path, "doccano.jsonl", [{"text": f"Other {n}"} for n in range(12)])
    with pytest.raises(InputError, match="no row of the data"):
        read(plain(tmp_path), labels=str(others), key="id")


def test_an_export_as_the_data_takes_other_labels_for_a_check(tmp_path):
    path, sheet = exported(tmp_path, "studio.json"), [[ROW_ID, "label"], [1, "login"]]
    source = Table(path=str(path), labels=str(saved(tmp_path, sheet)))
    further = exported(tmp_path, "doccano.jsonl", chosen={4: ["login"]})
    other = with_other_labels(source, [str(further)], read(path, labels=source.labels))
    assert (
        by_row(ingested(path, **other.model_dump(mode="json", exclude={"path"})), LABEL)[4]
        == "login"
    )


def test_an_export_labels_images_by_their_names(tmp_path):
    for n in range(12):
        Image.new("RGB", (4, 4), (n, 0, 0)).save(tmp_path / f"{n:02}.png")
    path = exported(tmp_path, "studio.csv", [{"image": f"{n:02}.png"} for n in range(12)])
    Images(path=tmp_path, labels=path, size=4).write(tmp_path / "_dataset", 0)
    assert by_row(Dataset(tmp_path / "_dataset"), LABEL) == CLASSES


def test_a_setting_may_name_bookkeeping_also_in_a_workbook(tmp_path):
    rows = studio_rows(TASKS, CHOSEN)
    sheet = [sorted(rows[0]), *([row.get(it) for it in sorted(rows[0])] for row in rows)]
    path = saved(tmp_path, workbook({"s": sheet}), "export.xlsx")
    dataset = read(path, group="annotator", ignore=["lead_time"])
    assert (by_row(dataset, LABEL), dataset.info.inputs) == (CLASSES, {"text": "text"})
