import json
import random
import subprocess

import regex

from benchmaker.grading.patterns import from_javascript
from tests.support import program

SPELLED = r"""
\w \W \d \D \b \B \s . ^ $ a K é [^] [] [\w-.] [^\W_] [a-c[] [\s\S] * + ? {2} {e} {,2} | (a)
(?<n>b)\k<n> \A \Z \h \/ \n (?<![\s\S]) \u00e9 ] } [\]a] #
"""
PARTS = SPELLED.split()
TEXTS = ["", "a", "a\n", "\na b", "é a", "K1 \u0663", "bb-_", "A\r\nZ", "a{e}", "[a]/", "a{,2}h"]
IN_NODE = """
const [cases, texts] = JSON.parse(require("fs").readFileSync(0));
const tried = ([p, f]) => { try { return texts.map(t => RegExp(p, f).test(t)) } catch {} };
console.log(JSON.stringify(cases.map(tried)));
"""


def test_patterns_match_what_they_match_in_node():
    draw = random.Random(1)
    cases = [
        ("".join(draw.choices(PARTS, k=draw.randint(1, 4))), draw.choice(["", "i", "m", "s"]))
        for _ in range(600)
    ]
    given = json.dumps([cases, TEXTS])
    printed = subprocess.check_output([program("node"), "-e", IN_NODE], input=given, text=True)
    valid = {case: found for case, found in zip(cases, json.loads(printed), strict=True) if found}
    assert len(valid) > 400
    for case, found in valid.items():
        assert [bool(regex.search(from_javascript(*case), t)) for t in TEXTS] == found, case
