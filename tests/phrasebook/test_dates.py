"""Reading a cell's date or time, and writing it by a pattern."""

from datetime import date, datetime, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from t2t.phrasebook import dates
from t2t.phrasebook.language import language_of

SEEDED = settings(max_examples=100, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("cell", "order", "moment"),
    [
        ("2027-02-03", "", date(2027, 2, 3)),
        ("2027/2/3", "", date(2027, 2, 3)),
        ("02/03/2027", "dmy", date(2027, 3, 2)),
        ("02/03/2027", "mdy", date(2027, 2, 3)),
        ("2.3.27", "dmy", date(2027, 3, 2)),
        ("00:00", "", time(0, 0)),
        ("12:05 AM", "", time(0, 5)),
        ("12:05pm", "", time(12, 5)),
        ("2027-02-03T00:00:00Z", "", datetime(2027, 2, 3)),
        ("2027-02-03 18:30:45 +0100", "", datetime(2027, 2, 3, 18, 30, 45)),
        ("02/03/2027", "", None),
        ("2027-02-30", "", None),
        ("13/13/2027", "dmy", None),
        ("24:10", "", None),
        ("25:10 pm", "", None),
        ("2027-02-03 or later", "", None),
        ("", "", None),
    ],
)
def test_a_cell_is_read_whole_or_not_at_all(cell, order, moment):
    assert dates.moment_of(cell, order) == moment


@pytest.mark.parametrize(
    ("code", "pattern", "text"),
    [
        ("en", "EEEE d MMMM y", "Monday 1 March 2027"),
        ("en", "MMM do", "Mar 1st"),
        ("en", "h:mm aa", "6:05 pm"),
        ("en", "h 'o''clock' a", "6 o'clock PM"),
        ("en", "MMMM ''yy", "March '27"),
        ("de", "d. MMMM y 'um' HH:mm", "1. März 2027 um 18:05"),
        ("fr", "do MMMM", "1er mars"),
        ("ja", "y年M月d日", "2027年3月1日"),
    ],
)
def test_a_pattern_is_written_in_the_texts_language(code, pattern, text):
    assert dates.written(datetime(2027, 3, 1, 18, 5), pattern, language_of(code)) == text


@pytest.mark.parametrize(
    ("moment", "pattern"),
    [*((date(2027, 3, 1), each) for each in ("d H", "mm", "aa")), *((time(9), each) for each in ("H y", "do", "EEEE"))],
)
def test_a_part_that_the_cell_lacks_is_not_made_up(moment, pattern):
    assert dates.written(moment, pattern, language_of("en")) is None


@pytest.mark.parametrize(
    ("pattern", "order"), [("y-MM-dd HH:mm:ss", ""), ("d/M/y h:mm:ss aa", "dmy"), ("MM.dd.y H:mm:ss", "mdy")]
)
@given(moment=st.datetimes(datetime(1000, 1, 1)).map(lambda each: each.replace(microsecond=0)))
@SEEDED
def test_a_written_moment_reads_back_as_itself(pattern, order, moment):
    assert dates.moment_of(dates.written(moment, pattern, language_of("en")), order) == moment
