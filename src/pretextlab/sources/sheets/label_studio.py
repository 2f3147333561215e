"""A sheet as tasks for Label Studio, with the labelling config that shows them beside it."""

import json
import re
from base64 import b64encode
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pretextlab.sources.sheets.sheet import Sheet
from pretextlab.sources.tables.label_files import NO_TAG
from pretextlab.sources.tables.layout import USUAL_LABEL
from pretextlab.sources.tables.row_ids import CONFIDENCE, GUESS, ROW_ID

IMAGE_SIDE = 640
# Stand-ins to be renamed, since Label Studio takes no list of choices that is empty.
_EXAMPLES = ("first class", "second class")
_MOST_LISTED = 20
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_tasks(sheet: Sheet, out: Path) -> None:
    """The guess is part of a task's data. Among `predictions` it would fill in the answer."""
    tasks: list[dict[str, object]] = [{**cells} for cells in sheet.cells]
    view = Element("View")
    if sheet.previews:
        # Label Studio serves no local file unless it is set up to, and shows this anywhere.
        for task, preview in zip(tasks, sheet.previews, strict=True):
            task["image"] = f"data:image/jpeg;base64,{b64encode(preview).decode()}"
        SubElement(view, "Image", name="shown-0", value="$image", maxWidth=f"{IMAGE_SIDE}px")
    else:
        columns = [name for name in tasks[0] if name not in (ROW_ID, GUESS, CONFIDENCE)]
        for number, name in enumerate([it for it in columns if it in sheet.inputs] or columns):
            variable = name if _VARIABLE.fullmatch(name) else f"shown_{number}"
            for task in tasks:
                task[variable] = task[name]
            SubElement(view, "Header", value=_as_shown(name), size="5")
            SubElement(view, "Text", name=f"shown-{number}", value=f"${variable}")
    _add_control(view, sheet, tasks)
    if GUESS in tasks[0]:
        sure = f" (confidence ${CONFIDENCE})" if CONFIDENCE in tasks[0] else ""
        SubElement(view, "Header", value=f"The model's guess: ${GUESS}{sure}", size="6")
    indent(view)
    Path(config_beside(out)).write_text(tostring(view, "unicode") + "\n", encoding="utf-8")
    out.write_text(json.dumps([{"data": task} for task in tasks], indent=1))


def config_beside(tasks: str | Path) -> str:
    """The path or URL of the labelling config that goes with a file of `tasks`."""
    return str(tasks).removesuffix(Path(tasks).suffix) + ".xml"


def _add_control(view: Element, sheet: Sheet, tasks: list[dict[str, object]]) -> None:
    name = sheet.label if _VARIABLE.fullmatch(sheet.label) else USUAL_LABEL
    if sheet.task == "numbers":
        SubElement(view, "Number", name=name, toName="shown-0")
        return
    are_tags = sheet.task == "tags"
    choices = SubElement(view, "Choices", name=name, toName="shown-0")
    choices.set("choice", "multiple" if are_tags else "single")
    if len(sheet.classes) > _MOST_LISTED:
        choices.set("layout", "select")
    for each in [*(sheet.classes or _EXAMPLES), *([NO_TAG] if are_tags else [])]:
        # The alias is what an export holds.
        choice = {"value": _as_shown(each)} | ({} if each == _as_shown(each) else {"alias": each})
        if not _NOT_IN_XML.search(each):
            SubElement(choices, "Choice", choice)
            continue
        choices.set("value", "$more_classes")
        more = [*tasks[0].get("more_classes", ()), choice]  # type: ignore[misc]
        for task in tasks:
            task["more_classes"] = more


def _as_shown(text: str) -> str:
    """Label Studio would put a task's cell in the place of $name, and has no escape for that."""
    return _NOT_IN_XML.sub("\ufffd", text).replace("$", "\uff04")
