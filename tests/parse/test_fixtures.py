"""Any rows come back from a CSV fixture as they were written, however the file was saved."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from dbt_assets.core.errors import Location
from dbt_assets.parse.properties.unit_tests import csv_rows

CELLS = st.none() | st.text('ab ,"\n;é', min_size=1, max_size=4)


@given(
    st.lists(st.fixed_dictionaries({"id": CELLS, "name": CELLS}), max_size=5),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(",;\t"),
)
def test_rows_survive_a_round_trip(rows, line_end, separator):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "name"], lineterminator=line_end, delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    assert csv_rows(f"\n{text.getvalue()}\n", Location("fixture.csv", 1)) == rows


def test_spaces_after_separators_count_only_where_the_header_has_none():
    where = Location("fixture.csv", 1)
    assert csv_rows("id, name,\n1, Ann,\n", where) == [{"id": "1", "name": "Ann"}]
    assert csv_rows("id,name\n1, Ann\n", where) == [{"id": "1", "name": " Ann"}]
