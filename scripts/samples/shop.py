"""The showcase: a rounding bug in a web shop, with its fork and its subagent."""

import copy
from collections.abc import Iterator

from samples.picture import draw
from samples.session import PRO, Session, epoch_ms
from samples.tools import Project, run_code, todos

CART = '''\
"""Cart arithmetic."""

TAX_RATE = 0.13


def subtotal(items):
    return sum(item.price * item.quantity for item in items)


def total(items):
    """The amount to pay, tax included."""
    return round(subtotal(items) * (1 + TAX_RATE), 2)
'''
REFUNDS = """\
from shop.cart import total


def refund(order, share):
    return round(float(total(order.items)) * share, 2)
"""
SHIPPING = """\
RATE_PER_KG = 2.15


def postage(weight_kg):
    return round(weight_kg * RATE_PER_KG, 2)
"""
MONEY = '''\
"""Exact amounts of money."""

from decimal import ROUND_HALF_UP, Decimal


def exact(number):
    return Decimal(str(number))


def to_cents(amount):
    """Round as the payment provider does: halves go up."""
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)
'''
TEST = """\
from shop.cart import total
from shop.models import Item


def test_half_a_cent_rounds_up():
    cart = [Item("tea", 4.50, 3), Item("mug", 9.00, 1)]
    assert str(total(cart)) == "25.43"
"""
FAILING = """\
..............F                                      [100%]
========================= FAILURES =========================
________________ test_half_a_cent_rounds_up ________________

>       assert str(total(cart)) == "25.43"
E       AssertionError: assert '25.42' == '25.43'

tests/test_rounding.py:7: AssertionError
1 failed, 14 passed in 1.84s
"""
PASSING = "...............                                      [100%]\n15 passed in 1.79s\n"

DIAGNOSIS = """\
The cart lands on **exactly half a cent**, and `total()` computes it in floating point.

| Step | Exact | As a float |
| --- | ---: | ---: |
| Subtotal | 22.50 | 22.5 |
| With 13% tax | 25.425 | 25.424999999999997 |
| Rounded | **25.43** | **25.42** |

`1.13` has no exact binary form, so the product falls just short of the half and `round()` goes down. \
The provider works in decimals and rounds up. The line at fault is `shop/cart.py:12`."""
FIXED = """\
Fixed: that cart now comes to **25.43**, and all 15 tests pass.

- `shop/money.py` is new, and holds the one rounding rule.
- `shop/cart.py` does its sums in `Decimal`.
- `tests/test_rounding.py` fails on the old code and passes on the new.

```python
def total(items):
    return to_cents(subtotal(items) * (1 + TAX_RATE))
```

`total()` now returns a `Decimal`, so callers that mix it with floats will need a look."""
AUDIT = """\
Two functions still round money as floats:

1. `refund()` in `shop/refunds.py`, line 5
2. `postage()` in `shop/shipping.py`, line 5"""
PROGRAM = """\
const edits = [
  ['shop/refunds.py', 'round(float(total(order.items)) * share, 2)', 'to_cents(total(order.items) * exact(share))'],
  ['shop/shipping.py', 'round(weight_kg * RATE_PER_KG, 2)', 'to_cents(exact(weight_kg) * exact(RATE_PER_KG))'],
]
for (const [file_path, old_string, new_string] of edits) {
  await tools.read({ file_path })
  await tools.edit({ file_path, old_string, new_string })
}
await tools.bash({ command: 'make imports test', description: 'Add the imports and run the tests' })
return `${edits.length} files converted`"""
COMMIT = """\
```text
Round money in decimal, with halves going up

A cart worth exactly half a cent was shown one cent lower than the
payment provider charged, because 1.13 is not exact as a float.
Totals, refunds and postage now share shop.money.to_cents().
```

I have not committed anything. Stored orders keep the totals they had."""


def diagnose(chat: Session, shop: Project) -> None:
    receipt = draw("checkout.png", "TEA X3  13.50", "MUG X1   9.00", "-------------", "TOTAL   25.42")
    chat.prompt("Checkout shows 25.42 for this cart, but the card was charged 25.43. Why?", 21, receipt)
    chat.inject("The working directory is /home/dev/shop, on branch main, with no uncommitted changes.")
    chat.step(
        shop.grep("TAX_RATE"),
        shop.read("shop/cart.py"),
        think="The screenshot has 13.50 and 9.00, so 22.50 before tax. One cent off smells of rounding. "
        "I should see where tax is applied before guessing.",
        say="I'll start with how the total is computed.",
    )
    chat.step(
        shop.bash("python -c 'print(22.50 * 1.13)'", "Reproduce the arithmetic", "25.424999999999997\n", 60),
        think="22.50 times 1.13 is 25.425 on paper, a tie. As a float it may fall on either side, so run it.",
    )
    chat.step(think="Confirmed: just under the half. A small table will make that plain.", say=DIAGNOSIS)


def fix(chat: Session, shop: Project) -> None:
    plan = ("Write a failing test", "Compute totals in Decimal", "Run the whole suite")
    chat.prompt("Fix it, and add a regression test.", 74)
    chat.step(
        todos(*plan, done=0),
        shop.read("tests/test_totals.py"),
        think="The test comes first, so that I see it fail. There may be a file for totals already.",
    )
    chat.step(
        shop.write("tests/test_rounding.py", TEST),
        shop.bash("pytest -q", "Run the tests", FAILING, 2300, exit_code=1),
        say="There is no test file for totals yet, so I'll add one with the cart from your screenshot.",
    )
    chat.step(
        todos(*plan, done=1),
        shop.write("shop/money.py", MONEY),
        shop.edit(
            "shop/cart.py", "TAX_RATE = 0.13", 'from shop.money import exact, to_cents\n\nTAX_RATE = exact("0.13")'
        ),
        shop.edit(
            "shop/cart.py",
            CART[CART.index("    return sum") :],
            CART[CART.index("    return sum") :]
            .replace("item.price", "exact(item.price)")
            .replace("round(subtotal(items) * (1 + TAX_RATE), 2)", "to_cents(subtotal(items) * (1 + TAX_RATE))"),
        ),
        think="It fails for the right reason. Decimal alone is not enough: its default rounds halves to even, "
        "which gives 25.42 again. The rule has to be explicit, and in one place.",
        say="The test reproduces the bug. Now the fix.",
    )
    chat.step(todos(*plan, done=2), shop.bash("pytest -q", "Run the tests again", PASSING, 2200))
    chat.step(todos(*plan, done=3))
    chat.step(say=FIXED)


def try_cents(chat: Session, shop: Project) -> None:
    chat.prompt("Would whole cents as integers be simpler than Decimal?", 18)
    chat.step(shop.grep(r"\.price"), think="That depends on how many places read a price.")
    chat.step(
        think="Only one reader, but prices are stored as decimal numbers and tax still yields fractions of a cent.",
        say="Not here. Integers make sums exact, but 13% of 2250 cents is 292.5, so you still need a rounding rule, "
        "and every stored price would have to be migrated. I would keep `Decimal`.",
    )


def audit(chat: Session, shop: Project) -> None:
    def search(child: Session) -> str:
        child.step(shop.grep(r"round\(|float\("), think="Calls to round() and float() are the quickest way in.")
        child.step(shop.read("shop/refunds.py"), shop.read("shop/shipping.py"))
        return AUDIT

    chat.prompt("Do we use floats for money anywhere else?", 410)
    chat.retry({"message": "The service is busy", "code": "SERVER", "status": 503})
    chat.delegate(
        "c41d8e27-90b3-4f6a-a2d5-6e8f1b07c394",
        "Audit money arithmetic",
        "List every function under shop/ that rounds money as a float, with file and line. Change nothing.",
        search,
        think="A search of the whole package is a self-contained job for a subagent.",
    )
    chat.step(say=f"Yes. {AUDIT}\n\nThe refund matters more, since it can differ by a cent from what was paid.")


def convert(chat: Session, shop: Project) -> None:
    chat.prompt("Convert those two as well.", 48)
    nested = [
        shop.read("shop/refunds.py"),
        shop.edit(
            "shop/refunds.py",
            "round(float(total(order.items)) * share, 2)",
            "to_cents(total(order.items) * exact(share))",
        ),
        shop.read("shop/shipping.py"),
        shop.edit(
            "shop/shipping.py", "round(weight_kg * RATE_PER_KG, 2)", "to_cents(exact(weight_kg) * exact(RATE_PER_KG))"
        ),
        shop.bash("make imports test", "Add the imports and run the tests", f"Added 2 imports.\n{PASSING}", 3100),
    ]
    chat.step(
        run_code("Convert refunds and postage", PROGRAM, "2 files converted", nested),
        think="It is the same change twice, so one program can make both and run the tests.",
    )
    chat.step(say="`refund()` and `postage()` now go through `to_cents()` too. All 15 tests still pass.")


def sessions() -> Iterator[Session]:
    shop = Project(
        "/home/dev/shop", 4, {"shop/cart.py": CART, "shop/refunds.py": REFUNDS, "shop/shipping.py": SHIPPING}
    )
    chat = Session("7f3a9c12-5b8e-4d07-9a61-c2e4f8b05d3a", 4, shop.cwd, epoch_ms("2026-12-15T09:12:04.318Z"))
    chat.start(title="Checkout total is off by a cent")
    diagnose(chat, shop)
    fix(chat, shop)
    fork = chat.fork("session-2b6e04d9-c7a1-4835-b90f-51d3a7e6c842", "Integer cents instead?", PRO, after_s=95)
    try_cents(fork, copy.deepcopy(shop))
    audit(chat, shop)
    convert(chat, shop)
    chat.prompt("Thanks. Draft a commit message.", 66)
    chat.step(think="Lead with what changes for the customer, then the cause.", say=COMMIT)
    yield chat
