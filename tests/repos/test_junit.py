import pytest

from benchmaker.repos.suite import by_short_name, read_outcomes


def states(xml, paths=()):
    return {name: o.state for name, o in read_outcomes([xml.encode()], paths, "/work").items()}


def test_names_are_those_that_people_use():
    xml = """<testsuites><testcase classname="test" name="/work/a.js"><failure/></testcase>
    <testsuite name="cart"><testsuite name="tax"><testcase classname="test" name="rounds"/>
    </testsuite></testsuite>
    <testsuite name="a.CartTest"><testcase classname="a.CartTest" name="adds"><skipped/></testcase>
    </testsuite><testsuite name="pytest"><testcase classname="t.test_a.TestB" name="test_c[1]"/>
    </testsuite></testsuites>"""
    assert states(xml, ["t/test_a.py"]) == {
        "a.js": "failed",
        "cart::tax::rounds": "passed",
        "a.CartTest::adds": "skipped",
        "t/test_a.py::TestB::test_c[1]": "passed",
    }


@pytest.mark.parametrize("order", [1, -1])
def test_a_passing_namesake_does_not_hide_a_failure(order):
    cases = ['<testcase name="a"/>', '<testcase name="a"><error/></testcase>'][::order]
    assert states(f"<testsuite>{''.join(cases)}</testsuite>") == {"a": "failed"}


@pytest.mark.parametrize("xml", ["", "NaN", "<testsuite>", "<a>" * 5000 + "</a>" * 5000])
def test_what_is_not_a_report_is_refused(xml):
    with pytest.raises(ValueError, match="not JUnit XML"):
        states(xml)


def test_a_short_name_stands_for_its_tests():
    index = by_short_name(["a.py::T::test_x[b::c]", "a.py::test_xy"])
    assert index["test_x"] == index["T::test_x[b::c]"] == ["a.py::T::test_x[b::c]"]
    assert len(index["a.py"]) == 2
