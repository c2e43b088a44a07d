"""Which number a reply gives as its answer."""

from decimal import Decimal

import pytest

from benchmaker.grading.reply_numbers import number_given

READ = {
    "17": [
        "17 m^2",
        "17 cm² of H2O",
        r"$17\,\mathrm{m}^{2}$",
        r"17^\circ",
        "USD17",
        "x_1 = 17",
        "The count—17",
        "So 17 remain (20 - 3).",
        "17, not 18.",
        "It is **17** after 2 tries.",
        "**Step 1:** add.\n**2. Take away**\n**Cost of 3 hats**\nThat leaves 17.",
        "First **4**, then **13**, in all 17.",
        "Answer: 17\nConfidence: 90%",
        "**Final answer:**\n\n17 apples, in 2 bags",
        "We subtract.\nAnswer: 20 - 3 = 17\nThat took 1 step.",
        "Answer: 20 - 5 = 15\n15 + 2 = 17",
        "Answer: She has 17.\nConfidence: 90%",
        "Answer: 17 hats in 2 bags\nI am 90% sure.",
        "Answer: She has 20 hats.\nShe loses 3, which leaves 17.",
        "Answer: 16\nNo, wait. The answer is 17. I slipped in step 2.",
        "#### 17\nQuestion 2",
        '{"answer": 17, "confidence": 0.9}',
        "<answer>\n17\n</answer> after **3** tries",
        r"\boxed{16} is wrong, so \boxed{x = 17} by rule 2",
        r"\boxed{B}, which is 17",
        "Answer: 17 minutes, or 1020 seconds",
    ],
    "2003": [r"2{,}003", r"2,\!003", "2\u2009003", "2 003", "2.003e3", r"2.003 \cdot 10^{3}"],
    "250000": ["2,50,000", "$250k", "0.25 million", "25万", "2.5 × 10⁵"],
    "0.25": ["1/4", r"\dfrac{1}{4}", r"\frac14", "¼", "2^-2", "25e-2"],
    "-1.5": ["−1.5", "–$1.50", r"-\frac{3}{2}", r"\frac{-3}{2}", "-1 1/2", "-1½", "等于-1.5"],
    None: [
        r"2\sqrt{17}",
        "√17",
        r"17\pi",
        r"\frac{x}{17}",
        "9:17",
        "3,17",
        "2020-03-17",
        "1.2.17",
        "17/0",
        "9^99999999999",
        "1e" + "9" * 30,
        "16 or 17",
        "Answer: 17 hats or 18 hats",
        r"\boxed{17, 18}",
        r"$\boxed{16}$ or $\boxed{17}$",
        r"\boxed{17x + 1}",
        r"\boxed{n + 17}",
    ],
}


@pytest.mark.parametrize(
    ("reply", "value"), [(reply, value) for value, replies in READ.items() for reply in replies]
)
def test_a_number_is_read_whole_or_not_at_all(reply, value):
    assert number_given(reply).value == (value and Decimal(value))
