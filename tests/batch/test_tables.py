import pandas

from wholeshape.batch.tables import write_csv


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "-2", "+a", "@b", 'a,"b"\nc', "線虫 é"]
    rows = [{"name": name, "value": -1.25e-9 * i or None} for i, name in enumerate(names)]
    write_csv(tmp_path / "a.csv", ["name", "value"], rows)
    table = pandas.read_csv(tmp_path / "a.csv")
    assert list(table.name) == ["'=1+1", "'-2", "'+a", "'@b", *names[4:]]
    assert (table.value.isna()[0], table.value[2]) == (True, -2.5e-9)
