import pytest
from typer import BadParameter

from laneherd.core.scheduling.budget import Budget
from laneherd.ui.cli.options import limits


@pytest.mark.parametrize(("given", "cost"), [("cost=20", 20), ("cost=$20", 20), ("turns=2,cost=12.50,time=1h", 12.5)])
def test_a_cost_is_in_dollars(given, cost):
    assert Budget(**limits([given], None)["budget"]).cost == cost


@pytest.mark.parametrize(
    ("amount", "said"),
    [
        *((amount, "is not an amount of US dollars") for amount in ("12,50", "1,000", "20€", "-1", "nan", "1e9")),
        ("", "a shell takes"),
        ("0", "a shell takes"),
    ],
)
def test_any_other_cost_is_refused(amount, said):
    with pytest.raises(BadParameter, match=said):
        limits([f"cost={amount}"], None)
