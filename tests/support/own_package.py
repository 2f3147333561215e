"""A user's own little package, made from the example of docs/how-to/own-method.md."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/how-to/own-method.md").read_text()
MODULE, SCRIPT = re.findall(r"```python\n(.*?)```", PAGE, re.S)


def write_package(folder):
    """Installed in `folder`: an encoder and a head in one file each, with entry points."""
    encoder, _, head = MODULE.partition("class ClassMeans")
    (folder / "little").mkdir(parents=True)
    (folder / "little" / "__init__.py").write_text("")
    (folder / "little" / "components.py").write_text(encoder)
    imports = "import numpy as np\nimport pretextlab\n"
    (folder / "little" / "class_means.py").write_text(f"{imports}class ClassMeans{head}")
    metadata = folder / "little-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: little\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[pretextlab.encoders]\ncomponents = little.components:Components\n"
        "[pretextlab.heads]\nclass_means = little.class_means:ClassMeans\n"
    )
    return folder
