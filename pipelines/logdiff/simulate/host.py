"""Authorization, by the card itself or by the host."""

import numpy as np

from logdiff.arrays import Bools
from logdiff.simulate.payment import Facts, abort_payments
from logdiff.simulate.terminals import Terminals

HOST_REPLY = "Host replied in {ms} ms"
HOST_LATENCY_MS = 420
CELLULAR_LATENCY_FACTOR = 1.8

_REFUSAL_WEIGHTS = {
    "not enough balance": (50, 25),
    "do not honour": (28, 20),
    "suspected fraud": (8, 15),
    "restricted card": (7, 15),
    "withdrawal limit reached": (7, 15),
}


def authorize_payment(terminals: Terminals, facts: Facts) -> None:
    chip = facts["chip"]
    terminals.log_message(chip, "generate_first_ac succeeded", 310)
    abort_payments(
        terminals, terminals.sample_branch(chip, 0.003, 0.05), "Declined", "Card declined offline"
    )
    facts["offline"] = terminals.sample_branch(
        chip & ~facts["online pin"], 0.06, 0.15, "floor limit"
    )
    terminals.log_message(facts["offline"], "Below floor limit, approved offline")
    online = ~facts["offline"]
    terminals.log_message(online, "Authorizing online")
    cellular = terminals.get_feature_mask("cellular", 0.2)
    _connect_to_host(terminals, online, cellular)
    answered = _send_request(terminals, facts, online)
    slow = terminals.plant_change("slow_host", answered, HOST_REPLY)
    latency_factors = np.where(cellular, CELLULAR_LATENCY_FACTOR, 1) * np.where(slow, 2, 1)
    terminals.log_message(answered, HOST_REPLY, HOST_LATENCY_MS, latency_factors, is_remote=True)
    abort_payments(
        terminals,
        terminals.sample_branch(answered, 0.0004, 0.02),
        "Error",
        "Host reply has a bad MAC",
    )
    terminals.log_message(answered, "Data returned by the host succeeded")
    _apply_issuer_decision(terminals, facts, answered)
    _complete_authorization(terminals, facts, answered)


def _connect_to_host(terminals: Terminals, online: Bools, cellular: Bools) -> None:
    wifi = terminals.get_feature_mask("wifi", 0.5) & ~cellular
    terminals.log_message(online & cellular, "Request over cellular")
    terminals.log_message(online & wifi, "Request over WiFi")
    terminals.log_message(online & ~wifi & ~cellular, "Request over Ethernet")
    disconnected = terminals.sample_branch(online, 0.12, 0.25, "idle connections")
    terminals.log_message(disconnected, "Opening connection to host", 25)
    terminals.log_message(disconnected, "TLS handshake done in {ms} ms", 190, is_remote=True)


def _send_request(terminals: Terminals, facts: Facts, online: Bools) -> Bools:
    """Send the authorization request with retries, and return the payments that get a response."""
    terminals.log_message(online, "Authorization request sent bytes={number}", 12)
    timed_out = terminals.sample_branch(online, 0.012, 0.16, "network")
    for _ in range(2):
        terminals.log_message(timed_out, "No answer from host", 5000)
        terminals.log_message(timed_out, "Retrying request, attempt {small}", 250)
        terminals.log_message(timed_out, "Authorization request sent bytes={number}", 12)
        timed_out = terminals.sample_branch(timed_out, 0.3, 0.5)
    terminals.log_message(timed_out, "Host unreachable", 5000)
    facts["stored"] = timed_out & terminals.get_feature_mask("store and forward", 0.5)
    terminals.log_message(facts["stored"], "Payment stored for forwarding", 70)
    facts["reversal"] = abort_payments(
        terminals, timed_out & ~facts["stored"], "Error", "Giving up on host"
    )
    return online & ~timed_out


def _apply_issuer_decision(terminals: Terminals, facts: Facts, answered: Bools) -> None:
    refused = terminals.sample_branch(answered, 0.028, 0.52, "declines")
    refusals = [f"Refusal reason: {reason}" for reason in _REFUSAL_WEIGHTS]
    decision_templates = ("Issuer refused the payment", "Issuer approved the payment", *refusals)
    status_templates = ("Final status : Declined", "Final status : Approved")
    refused |= terminals.plant_change(
        "more_declines", answered & ~refused, *decision_templates, *status_templates
    )
    terminals.log_message(refused, "Issuer refused the payment")
    live_weights, test_weights = zip(*_REFUSAL_WEIGHTS.values(), strict=True)
    for mask, template in zip(
        terminals.sample_alternatives(refused, live_weights, test_weights), refusals, strict=True
    ):
        terminals.log_message(mask, template)
    facts["refused"] = terminals.stop(refused, "Declined")
    terminals.log_message(answered, "Issuer approved the payment")
    facts["partial"] = terminals.sample_branch(answered & facts["prepaid"], 0.15, 0.4)
    terminals.log_message(facts["partial"], "Partial approval amt={number}")
    refused = terminals.sample_branch(facts["partial"], 0.3, 0.3)
    facts["reversal"] |= abort_payments(
        terminals, refused, "Cancelled", "Shopper refused partial amount", 3500
    )


def _complete_authorization(terminals: Terminals, facts: Facts, answered: Bools) -> None:
    chip = facts["chip"] & answered
    script = terminals.sample_branch(chip, 0.04, 0.25)
    terminals.log_message(script, "Issuer script received")
    failed = terminals.sample_branch(script, 0.1, 0.3)
    terminals.log_message(failed, "Issuer script failed", 230)
    terminals.log_message(script & ~failed, "Issuer script executed", 230)
    terminals.log_message(chip, "generate_second_ac succeeded", 290)
    overruled = terminals.sample_branch(chip, 0.002, 0.06)
    facts["reversal"] |= abort_payments(
        terminals, overruled, "Declined", "Card overruled the issuer"
    )
    terminals.log_message(chip, "Transaction authorized by card")
    by_signature = facts["signature"]
    on_screen = terminals.get_feature_mask("touch screen", 0.5)
    terminals.log_message(by_signature & on_screen, "Signature drawn on screen", 5000)
    terminals.log_message(by_signature & ~on_screen, "Signature slip printed", 1400)
    rejected = terminals.sample_branch(by_signature, 0.01, 0.15)
    facts["reversal"] |= abort_payments(
        terminals, rejected, "Declined", "Cashier rejected the signature", 3000
    )
    terminals.log_message(by_signature, "Cashier accepted the signature", 2500)
