"""From the start of a payment until its card has been read."""

from logdiff.arrays import Bools
from logdiff.simulate.payment import OPTIONAL_PATH_RATES, Facts, abort_payments
from logdiff.simulate.terminals import Terminals


def open_payment(terminals: Terminals, facts: Facts) -> None:
    terminals.log_message(terminals.all, "Terminal version : {release}")
    terminals.log_message(
        terminals.all, "Starting TX/tender_reference={reference}/amt={amount}/currency=978"
    )
    facts["register"] = terminals.get_feature_mask("cash register", 0.5)
    terminals.log_message(facts["register"], "Request received from cash register", 15)
    terminals.log_message(~facts["register"], "Amount keyed in by cashier", 40)
    rare_rate, _, common_rate = OPTIONAL_PATH_RATES
    terminals.log_optional_path(
        terminals.all, rare_rate, OPTIONAL_PATH_RATES, "Key table is stale", "Key table refreshed"
    )
    terminals.log_optional_path(
        terminals.all,
        common_rate,
        OPTIONAL_PATH_RATES,
        "Waking from standby",
        "Display switched on",
    )
    _select_tip(terminals, facts)
    terminals.log_message(terminals.all, "Starting EMV")
    terminals.log_message(
        terminals.plant_change("new_line", terminals.all, "Secure element ready"),
        "Secure element ready",
    )
    terminals.log_message(terminals.all, "EMV started", 60)
    # The two readers start on threads of their own.
    tap_first = terminals.sample_branch(terminals.all, 0.3, 0.3)
    terminals.log_message(tap_first, "CTLS started", 20)
    terminals.log_message(terminals.all, "Magswipe opened", 20)
    terminals.log_message(~tap_first, "CTLS started", 20)
    renamed = terminals.plant_change(
        "rename", terminals.all, "Transaction initialized", "Payment session ready"
    )
    terminals.log_message(~renamed, "Transaction initialized")
    terminals.log_message(renamed, "Payment session ready")
    terminals.log_message(terminals.all, "Waiting for card")


def _select_tip(terminals: Terminals, facts: Facts) -> None:
    prompted = terminals.get_feature_mask("tipping", 0.25)
    terminals.log_message(prompted, "Gratuity screen shown", 30)
    facts["tip"] = terminals.sample_branch(prompted, 0.4, 0.6, "tips")
    custom = terminals.sample_branch(facts["tip"], 0.2, 0.4)
    terminals.log_message(custom, "Custom gratuity keyed in", 3500)
    terminals.log_message(facts["tip"], "Gratuity added amt={number}", 1500)
    terminals.log_message(prompted & ~facts["tip"], "Gratuity skipped", 1200)


def read_card(terminals: Terminals, facts: Facts) -> None:
    abort_payments(
        terminals,
        terminals.sample_branch(terminals.all, 0.006, 0.012),
        "Cancelled",
        "Cancel pressed by merchant",
        4000,
    )
    abort_payments(
        terminals,
        terminals.sample_branch(terminals.all, 0.004, 0.01),
        "Cancelled",
        "No card presented in time",
        15000,
    )
    tap, chip, swipe = terminals.sample_alternatives(
        terminals.all, (52, 41, 7), (30, 50, 20), "payment type"
    )
    facts["contactless"], facts["chip"], facts["swipe"] = tap, chip, swipe
    _read_tap(terminals, facts)
    _read_chip(terminals, facts)
    _read_stripe(terminals, facts)
    _identify_scheme(terminals, facts)


def _set_payment_type(facts: Facts, mask: Bools, old: str, new: str) -> None:
    facts[old], facts[new] = facts[old] & ~mask, facts[new] | mask


def _read_tap(terminals: Terminals, facts: Facts) -> None:
    tap = facts["contactless"]
    terminals.log_message(tap, "Tap detected", 2200)
    retrying = tap
    for _ in range(3):
        retrying = terminals.sample_branch(retrying, 0.04, 0.2)
        collided = terminals.sample_branch(retrying, 0.3, 0.5)
        terminals.log_message(collided, "CTLS collision, more than one card", 90)
        terminals.log_message(retrying & ~collided, "CTLS card left the field early", 90)
        terminals.log_message(retrying, "Asking to present card again", 30)
        terminals.log_message(retrying, "Tap detected", 1800)
    path = ("CTLS kernel gave up", "Offering swipe instead of tap")
    swiped = terminals.plant_change("fallback_path", tap, *path, "Card swiped")
    for template in path:
        terminals.log_message(swiped, template, 150)
    _set_payment_type(facts, swiped, "contactless", "swipe")
    inserted = terminals.sample_branch(facts["contactless"], 0.025, 0.12)
    terminals.log_message(inserted, "CTLS limit exceeded", 110)
    terminals.log_message(inserted, "Asking to insert card", 30)
    _set_payment_type(facts, inserted, "contactless", "chip")
    tap = facts["contactless"]
    terminals.log_message(tap, "Run TX as contactless transaction")
    facts["wallet"] = terminals.sample_branch(tap, 0.35, 0.4, "wallets")
    terminals.log_message(facts["wallet"], "Form factor is mobile wallet", 70)
    terminals.log_message(tap & ~facts["wallet"], "Form factor is plastic card", 70)
    locked = terminals.sample_branch(facts["wallet"], 0.05, 0.25)
    terminals.log_message(locked, "See phone for instructions", 40)
    terminals.log_message(locked, "Wallet unlocked and tapped again", 4000)
    terminals.log_message(tap, "CTLS read completed in {ms} ms", 280)
    abort_payments(
        terminals,
        terminals.sample_branch(tap, 0.002, 0.06),
        "Declined",
        "CTLS application not supported",
    )


def _read_chip(terminals: Terminals, facts: Facts) -> None:
    chip = facts["chip"]
    terminals.log_message(chip, "Card inserted", 3000)
    unresponsive = chip
    for rate in (0.03, 0.4):
        unresponsive = terminals.sample_branch(unresponsive, rate, max(rate, 0.2))
        terminals.log_message(unresponsive, "Chip gave no answer to reset", 600)
        terminals.log_message(unresponsive, "Asking to reinsert card", 30)
        terminals.log_message(unresponsive, "Card inserted", 3000)
    unreadable = terminals.sample_branch(unresponsive, 0.6, 0.6)
    terminals.log_message(unreadable, "Chip unreadable, technical fallback", 600)
    facts["fallback"] = unreadable
    _set_payment_type(facts, unreadable, "chip", "swipe")
    chip = facts["chip"]
    terminals.log_message(chip, "Chip session opened", 180)
    fault = "Reader fault\nReaderTimeout: no answer from slot\n\tat reader.poll(reader.c:88)"
    abort_payments(terminals, terminals.sample_branch(chip, 0.0015, 0.03), "Error", fault, 900)
    terminals.log_message(chip, "Run TX as EMV transaction")
    _select_application(terminals, chip)
    terminals.log_message(chip, "read_application_data succeeded", 420)
    abort_payments(
        terminals,
        terminals.sample_branch(chip, 0.008, 0.03),
        "Cancelled",
        "Card removed too early",
        500,
    )
    _authenticate_card(terminals, chip)


def _select_application(terminals: Terminals, chip: Bools) -> None:
    multi_application = terminals.sample_branch(chip, 0.12, 0.3, "co-badged cards")
    terminals.log_message(multi_application, "Candidate list has {small} applications", 150)
    terminals.log_message(multi_application, "Application menu shown", 30)
    abort_payments(
        terminals,
        terminals.sample_branch(multi_application, 0.02, 0.06),
        "Cancelled",
        "Application menu dismissed",
        2500,
    )
    terminals.log_message(multi_application, "Shopper chose an application", 2500)
    terminals.log_message(chip, "Application selected app:{number}", 140)
    abort_payments(
        terminals, terminals.sample_branch(chip, 0.002, 0.04), "Declined", "Application is blocked"
    )


def _authenticate_card(terminals: Terminals, chip: Bools) -> None:
    methods = terminals.sample_alternatives(chip, (60, 35, 5), (40, 35, 25))
    for mask, method in zip(methods, ("combined", "dynamic", "static"), strict=True):
        terminals.log_message(mask, f"Using {method} data authentication", 25)
    failed = terminals.sample_branch(chip, 0.006, 0.1)
    terminals.log_message(failed, "data_authentication failed", 260)
    terminals.log_message(failed, "Forcing online authorization")
    terminals.log_message(chip & ~failed, "data_authentication succeeded", 260)


def _read_stripe(terminals: Terminals, facts: Facts) -> None:
    swipe = facts["swipe"]
    terminals.log_message(swipe, "Card swiped", 2800)
    retrying = swipe
    for _ in range(3):
        retrying = terminals.sample_branch(retrying, 0.1, 0.25)
        terminals.log_message(retrying, "Track data unreadable", 40)
        terminals.log_message(retrying, "Asking to swipe again", 30)
        terminals.log_message(retrying, "Card swiped", 2400)
    abort_payments(terminals, retrying, "Cancelled", "Too many bad swipes")
    terminals.log_message(swipe, "Running swipe transaction")
    terminals.log_message(swipe, "Using service code {number}", 15)
    terminals.log_message(facts["fallback"], "Fallback indicator set")
    abort_payments(
        terminals,
        terminals.sample_branch(swipe, 0.008, 0.08),
        "Declined",
        "Service code forbids this use",
    )


def _identify_scheme(terminals: Terminals, facts: Facts) -> None:
    terminals.log_message(terminals.all, "BIN lookup done in {ms} ms", 35)
    kinds = terminals.sample_alternatives(
        terminals.all, (55, 37, 5, 3), (35, 35, 15, 15), "card kind"
    )
    for mask, kind in zip(kinds, ("debit", "credit", "commercial", "prepaid"), strict=True):
        facts[kind] = mask
        terminals.log_message(mask, f"Funding source is {kind}")
