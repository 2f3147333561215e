"""Opens each file in LibreOffice, sorts its rows by the first column, falling, and saves it.

Run it with the system's Python, which has the module `uno`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException
from com.sun.star.table import TableSortField

# Commas, double quotes and UTF-8.
CSV = {"FilterName": "Text - txt - csv (StarCalc)", "FilterOptions": "44,34,76"}
XLSX = {"FilterName": "Calc MS Excel 2007 XML"}


def properties(**values):
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


def desktop_at(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstance("com.sun.star.bridge.UnoUrlResolver")
    for _ in range(900):
        try:
            context = resolver.resolve(f"uno:{pipe};StarOffice.ComponentContext")
            return context.ServiceManager.createInstance("com.sun.star.frame.Desktop")
        except NoConnectException:
            time.sleep(0.1)
    raise TimeoutError("LibreOffice did not start")


def sort(desktop, path):
    form = CSV if path.suffix == ".csv" else XLSX
    book = desktop.loadComponentFromURL(path.as_uri(), "_blank", 0, properties(Hidden=True, **form))
    cells = book.Sheets[0].createCursor()
    cells.gotoEndOfUsedArea(True)
    fields = uno.Any("[]com.sun.star.table.TableSortField", (TableSortField(Field=0),))
    cells.sort(properties(SortFields=fields, ContainsHeader=True, BindFormatsToContent=True))
    book.storeToURL(path.as_uri(), properties(**form))
    book.close(True)


with tempfile.TemporaryDirectory() as profile:
    pipe = f"pipe,name={Path(profile).name};urp"
    options = ["--headless", f"-env:UserInstallation=file://{profile}", f"--accept={pipe}"]
    with subprocess.Popen(["soffice", *options]):
        desktop = desktop_at(pipe)
        try:
            for file in sys.argv[1:]:
                sort(desktop, Path(file))
        finally:
            desktop.terminate()
