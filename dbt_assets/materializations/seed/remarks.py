"""What a file that can be loaded may not mean."""

import re
from collections.abc import Collection, Iterator

from dbt_assets.core.errors import did_you_mean
from dbt_assets.materializations.seed.column import SeedColumn
from dbt_assets.materializations.seed.reader import Reader

Remark = tuple[int | None, str, str | None]  # line, cause, fix

_LOOKALIKES = {
    r"(?=.*[,$€£%])[-+]?[$€£]?[0-9][0-9.,\s]{0,40}[%€]?": (
        "Write numbers like 1234.5, or give the column a type in `column_types`."
    ),
    r"[0-9]{1,2}[-/. ](\w{1,2}|[A-Z][a-z]{2,8})[-/. ][0-9]{4}|[0-9]{4}/[0-9]{2}/[0-9]{2}": (
        "Write dates like 2024-01-31, or give the column a type in `column_types`."
    ),
    r"(?i)#(n/a|ref!|value!|div/0!|name\?)": "Mend the spreadsheet's formula, or empty the cell.",
}


def folded(name: str) -> str:
    return name.strip().lower()


def means_its_empty_rows(reader: Reader) -> bool:
    """Spreadsheets leave rows of bare separators, but fixtures write a row of NULLs that way."""
    layout = reader.layout
    has_key = re.search(r"(^|[ _])id$", folded(layout.header[0]))
    is_export = layout.header_line > 1 or layout.separator != ","
    return reader.width == 1 or (reader.empty_rows == 1 and not has_key and not is_export)


def remarks(
    columns: list[SeedColumn], reader: Reader, declared: Collection[str]
) -> Iterator[Remark]:
    header_line = reader.layout.header_line
    if reader.layout.has_title:
        yield header_line, "This row is the header. The title above is left out.", None
    if reader.empty_rows and means_its_empty_rows(reader):
        cause = "This row is empty, and is loaded as a row of NULLs."
        yield reader.first_empty_row, cause, "Remove it if that is not meant."
    elif reader.empty_rows:
        cause = f"{reader.empty_rows} empty row(s), from this line on, are left out."
        yield reader.first_empty_row, cause, "For a row of NULLs, write null in its cells."
    untyped = [column for column in columns if not column.declared]
    for name in sorted(set(map(folded, declared)) - {folded(column.name) for column in columns}):
        if guess := did_you_mean(name, (column.name for column in untyped)):
            yield header_line, f"The file has no column '{name}' for `column_types`.", guess
    for column in untyped:
        text = column.first_text or ""
        cause = f"The column {column.name} is loaded as text: it has values like {text}."
        yield from ((None, cause, fix) for p, fix in _LOOKALIKES.items() if re.fullmatch(p, text))
    if re.fullmatch(r"(?i)(grand )?totals?:?|sum", columns[0].first_text or ""):
        cause = f"The row '{columns[0].first_text}' is loaded like any other."
        yield None, cause, "Remove it if it sums up the table."
