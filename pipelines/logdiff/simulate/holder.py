"""The offers to the card holder, and card holder verification."""

from logdiff.arrays import Bools
from logdiff.simulate.payment import Facts, abort_payments
from logdiff.simulate.terminals import Terminals

_MAX_PIN_ATTEMPTS = 3
_PIN_BLOCK = (
    "CVM: offline PIN",
    "CVM: online PIN",
    "Keypad opened",
    "PIN digits entered",
    "PIN entry cleared",
    "PIN entry confirmed",
    "PIN check step failed",
    "PIN tries left {small}",
    "PIN check step succeeded",
    "PIN block encrypted",
    "Keypad closed",
)


def make_offers(terminals: Terminals, facts: Facts) -> None:
    _look_up_loyalty(terminals, facts)
    _select_currency(terminals, facts)
    prompted = terminals.get_feature_mask("cashback", 0.25) & facts["debit"] & ~facts["contactless"]
    terminals.log_message(prompted, "Cashback offered", 30)
    facts["cashback"] = terminals.sample_branch(prompted, 0.2, 0.6)
    terminals.log_message(facts["cashback"], "Cashback chosen amt={number}", 2500)
    terminals.log_message(prompted & ~facts["cashback"], "Cashback not wanted", 1300)
    facts["surcharge"] = terminals.get_feature_mask("surcharge", 0.3) & facts["commercial"]
    terminals.log_message(facts["surcharge"], "Surcharge shown amt={number}", 30)
    abort_payments(
        terminals,
        terminals.sample_branch(facts["surcharge"], 0.06, 0.15),
        "Cancelled",
        "Surcharge refused",
        2500,
    )
    terminals.log_message(facts["surcharge"], "Surcharge accepted", 2000)
    prompted = terminals.get_feature_mask("instalments", 0.15) & facts["credit"]
    terminals.log_message(prompted, "Instalment plans offered", 30)
    facts["instalments"] = terminals.sample_branch(prompted, 0.2, 0.5)
    terminals.log_message(facts["instalments"], "Paying in {small} instalments", 3000)
    terminals.log_message(prompted & ~facts["instalments"], "Paying in full", 1500)


def _look_up_loyalty(terminals: Terminals, facts: Facts) -> None:
    prompted = terminals.get_feature_mask("loyalty", 0.25)
    terminals.log_message(prompted, "Looking up loyalty account", 20)
    facts["loyalty"] = terminals.sample_branch(prompted, 0.35, 0.55, "members")
    terminals.log_message(facts["loyalty"], "Loyalty member recognised", 240, is_remote=True)
    terminals.log_message(
        terminals.sample_branch(facts["loyalty"], 0.15, 0.4), "Voucher applied amt={number}", 1800
    )
    terminals.log_message(prompted & ~facts["loyalty"], "No loyalty account", 240, is_remote=True)


def _select_currency(terminals: Terminals, facts: Facts) -> None:
    foreign = terminals.sample_branch(
        terminals.get_feature_mask("currency conversion", 0.5), 0.1, 0.4, "tourists"
    )
    terminals.log_message(foreign, "Foreign card, requesting DCC quote", 15)
    missing = terminals.sample_branch(foreign, 0.05, 0.15)
    terminals.log_message(missing, "DCC quote unavailable", 900)
    offered = foreign & ~missing
    terminals.log_message(offered, "DCC offered rate={number}", 380, is_remote=True)
    facts["dcc"] = terminals.sample_branch(offered, 0.35, 0.55)
    terminals.log_message(facts["dcc"], "DCC accepted", 3200)
    terminals.log_message(offered & ~facts["dcc"], "DCC rejected", 2800)


def check_restrictions(terminals: Terminals, facts: Facts) -> None:
    first, second = "processing_restrictions checked", "terminal_risk_management succeeded"
    swapped = terminals.plant_change("reorder", terminals.all, first, second)
    terminals.log_message(swapped, second, 45)
    terminals.log_message(terminals.all, first, 30)
    terminals.log_message(~swapped, second, 45)
    abort_payments(
        terminals,
        terminals.sample_branch(terminals.all, 0.003, 0.04),
        "Declined",
        "Card has expired",
    )
    abort_payments(
        terminals,
        terminals.sample_branch(terminals.all, 0.001, 0.03),
        "Declined",
        "Card is on the block list",
    )


def verify_holder(terminals: Terminals, facts: Facts) -> None:
    terminals.log_message(terminals.all, "Starting holder verification")
    offline, online, by_signature, _ = terminals.sample_alternatives(
        facts["chip"], (55, 27, 10, 8), (40, 30, 20, 10)
    )
    skipped = terminals.plant_change(
        "skipped_pin", offline | online, *_PIN_BLOCK, "verify_card_holder succeeded"
    )
    facts["pin"] = offline | online
    online |= terminals.sample_branch(
        facts["contactless"] & ~facts["wallet"], 0.15, 0.4, "large amounts"
    )
    online |= facts["swipe"] & facts["debit"]
    facts["pin"] |= online
    facts["signature"] = by_signature | facts["swipe"] & ~online
    terminals.log_message(facts["wallet"], "CVM: verified on device")
    terminals.log_message(facts["signature"], "CVM: signature")
    terminals.log_message(
        ~(facts["pin"] | facts["signature"] | facts["wallet"]), "CVM: no CVM required"
    )
    facts["online pin"] = online
    _read_pin(terminals, offline & ~skipped, online & ~skipped)
    terminals.log_message(terminals.all, "verify_card_holder succeeded", 20)


def _read_pin(terminals: Terminals, offline: Bools, online: Bools) -> None:
    terminals.log_message(offline, "CVM: offline PIN")
    terminals.log_message(online, "CVM: online PIN")
    terminals.log_message(offline | online, "Keypad opened", 60)
    abort_payments(
        terminals,
        terminals.sample_branch(offline | online, 0.012, 0.05),
        "Cancelled",
        "PIN entry cancelled",
        3000,
    )
    abort_payments(
        terminals,
        terminals.sample_branch(offline | online, 0.003, 0.02),
        "Cancelled",
        "PIN entry timed out",
        15000,
    )
    entering_pin = offline | online
    for attempt in range(_MAX_PIN_ATTEMPTS):
        terminals.log_message(entering_pin, "PIN digits entered", 2600)
        cleared = terminals.sample_branch(entering_pin, 0.04, 0.12)
        terminals.log_message(cleared, "PIN entry cleared", 700)
        terminals.log_message(cleared, "PIN digits entered", 2600)
        terminals.log_message(entering_pin, "PIN entry confirmed", 450)
        entering_pin = terminals.sample_branch(
            entering_pin & offline, 0.2 if attempt else 0.05, 0.5 if attempt else 0.35
        )
        terminals.log_message(entering_pin, "PIN check step failed", 210)
        if attempt < _MAX_PIN_ATTEMPTS - 1:
            terminals.log_message(entering_pin, "PIN tries left {small}")
    abort_payments(terminals, entering_pin, "Declined", "PIN try limit exceeded")
    terminals.log_message(offline, "PIN check step succeeded", 210)
    abort_payments(
        terminals, terminals.sample_branch(online, 0.001, 0.03), "Error", "PIN key is missing"
    )
    terminals.log_message(online, "PIN block encrypted", 90)
    terminals.log_message(offline | online, "Keypad closed", 20)
