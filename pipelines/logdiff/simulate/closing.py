"""The receipt and the final status, which depend on earlier steps."""

from logdiff.arrays import Bools
from logdiff.simulate.payment import OPTIONAL_PATH_RATES, PAYMENT_TYPES, Facts
from logdiff.simulate.terminals import OUTCOMES, Terminals

_RECEIPT_LINES = {
    "tip": "Receipt line: gratuity {number}",
    "cashback": "Receipt line: cashback {number}",
    "surcharge": "Receipt line: surcharge {number}",
    "instalments": "Receipt line: instalment plan",
    "dcc": "Receipt line: exchange rate disclosure",
    "partial": "Receipt line: balance due {number}",
    "loyalty": "Receipt line: points earned {small}",
    "pin": "Receipt line: verified by PIN",
    "signature": "Receipt line: verified by signature",
    "wallet": "Receipt line: verified on device",
    "offline": "Receipt line: authorized offline",
    "stored": "Receipt line: authorization pending",
}


def close_payment(terminals: Terminals, facts: Facts) -> None:
    terminals.resume()
    approved = terminals.get_outcome_mask("Approved")
    _reverse_payment(terminals, facts["reversal"])
    for outcome in OUTCOMES:
        terminals.log_message(
            terminals.get_outcome_mask(outcome), f"Showing {outcome.lower()} screen", 30
        )
    terminals.log_message(facts["chip"], "Asking to remove card", 20)
    terminals.log_message(
        terminals.sample_branch(facts["chip"], 0.08, 0.15), "Beeping, card still in reader", 3000
    )
    terminals.log_message(facts["chip"], "Card removed", 1500)
    _print_receipt(terminals, facts, approved)
    _report_fault(terminals, terminals.get_outcome_mask("Error"))
    terminals.log_message(
        approved & (facts["offline"] | facts["stored"]), "Queued for the next batch upload", 25
    )
    terminals.log_message(approved, "auth_code:{number} psp_ref:{reference}")
    terminals.log_message(facts["register"], "Result sent to cash register", 25)
    path = ("Journal is nearly full", "Journal rotated")
    terminals.log_optional_path(terminals.all, OPTIONAL_PATH_RATES[1], OPTIONAL_PATH_RATES, *path)
    terminals.log_message(terminals.all, "Readers closed", 35)
    for outcome in OUTCOMES:
        terminals.log_message(terminals.get_outcome_mask(outcome), f"Final status : {outcome}")


def _reverse_payment(terminals: Terminals, mask: Bools) -> None:
    terminals.log_message(mask, "Reversal requested", 20)
    queued = terminals.sample_branch(mask, 0.3, 0.4)
    terminals.log_message(queued, "Reversal queued for later", 2000)
    terminals.log_message(mask & ~queued, "Reversal acknowledged", 450, is_remote=True)


def _print_receipt(terminals: Terminals, facts: Facts, approved: Bools) -> None:
    receipt_mask = approved | terminals.get_outcome_mask("Declined")
    terminals.log_message(receipt_mask, "Composing receipt", 15)
    for payment_type in PAYMENT_TYPES:
        terminals.log_message(
            receipt_mask & facts[payment_type], f"Receipt line: entry mode {payment_type}", 3
        )
    for fact, template in _RECEIPT_LINES.items():
        terminals.log_message(approved & facts[fact], template, 3)
    terminals.log_message(facts["refused"], "Receipt line: contact your bank", 3)
    printed = receipt_mask & terminals.get_feature_mask("printer", 0.7)
    out_of_paper = terminals.sample_branch(printed, 0.01, 0.1)
    terminals.log_message(out_of_paper, "Printer is out of paper", 200)
    terminals.log_message(out_of_paper, "Paper replaced", 9000)
    terminals.log_message(printed & approved, "Approved receipt printed", 1100)
    terminals.log_message(printed & ~approved, "Declined receipt printed", 900)
    terminals.log_message(
        terminals.sample_branch(printed & approved, 0.15, 0.3, "copies"),
        "Shopper copy printed",
        1600,
    )
    terminals.log_message(receipt_mask & ~printed, "Digital receipt stored", 60)


def _report_fault(terminals: Terminals, mask: Bools) -> None:
    terminals.log_message(mask, "Collecting diagnostics", 300)
    terminals.log_message(
        terminals.sample_branch(mask, 0.4, 0.4), "Restarting reader firmware", 2500
    )
    terminals.log_message(mask, "Fault report queued id={number}", 40)
