"""Naive red-blue merging on dictionaries, which copies the automaton for every trial merge."""

import copy
import math
from collections import deque


def merge_naively(weighted, negative, score_pair, history, extend=True):
    """Merge the largest blue state first; return each state's end count and transitions."""
    states = {(): {"ends": 0, "rejects": 0, "next": {}}}
    for trace, weight in [*weighted.items(), *((trace, 0) for trace in negative)]:
        for length, event in enumerate(trace):
            target = trace[: length + 1]
            states.setdefault(target, {"ends": 0, "rejects": 0, "next": {}})
            states[trace[:length]]["next"].setdefault(event, [target, 0])[1] += weight
        states[trace]["ends"] += weight
        states[trace]["rejects"] += weight == 0
    reds = [()]
    while blues := [
        (count, red, event, target)
        for red in reds
        for event, (target, count) in states[red]["next"].items()
        if target not in reds and count
    ]:
        for _, parent, event, blue in sorted(blues, reverse=True):
            partners = [red for red in reds if not history or red[-1:] == (event,)]
            trials = [_try_merge(states, parent, event, red, blue, score_pair) for red in partners]
            if (trials := [trial for trial in trials if trial[0] is not None]) or extend:
                break
        if trials:
            states = max(trials, key=lambda trial: trial[0])[1]
        else:
            reds.append(max(blues)[-1])
    return _list_states(states)


def _try_merge(states, parent, event, red, blue, score_pair):
    merged = copy.deepcopy(states)
    merged[parent]["next"][event][0] = red
    return _fold_subtree(merged, red, blue, score_pair), merged


def _fold_subtree(states, red, blue, score_pair):
    score, pairs = 0.0, deque([(red, blue)])
    while pairs:
        red_state, blue_state = (states[name] for name in pairs.popleft())
        if (evidence := score_pair(red_state, blue_state)) is None:
            return None
        score += evidence
        red_state["ends"] += blue_state["ends"]
        red_state["rejects"] += blue_state["rejects"]
        for event, (target, count) in sorted(blue_state["next"].items()):
            if event in red_state["next"]:
                red_state["next"][event][1] += count
                pairs.append((red_state["next"][event][0], target))
            else:
                red_state["next"][event] = [target, count]
    return score


def _list_states(states):
    order, rows = [()], []
    for name in order:
        steps = [(e, *edge) for e, edge in sorted(states[name]["next"].items()) if edge[1]]
        order += dict.fromkeys(target for _, target, _ in steps if target not in order)
        rows.append((states[name]["ends"], [(e, order.index(t), n) for e, t, n in steps]))
    return rows


def _get_count_rows(red, blue):
    events = sorted({*red["next"], *blue["next"]})
    return [
        [state["ends"], *(state["next"].get(event, (None, 0))[1] for event in events)]
        for state in (red, blue)
    ]


def score_alergia(red, blue):
    left, right = _get_count_rows(red, blue)
    n, m = sum(left), sum(right)
    bound = math.sqrt(math.log(2 / 0.05) / 2) * (n**-0.5 + m**-0.5)
    if any(abs(a / n - b / m) > bound for a, b in zip(left, right, strict=True)):
        return None
    return sum(a * b for a, b in zip(left, right, strict=True)) / n


def score_support(red, blue):
    """Score as `support` does with every state frequent, at the level 0.01."""
    left, right = _get_count_rows(red, blue)
    total = sum(left) + sum(right)
    for counts, other_counts in ((left, right), (right, left)):
        missing_count = sum(b for a, b in zip(counts, other_counts, strict=True) if not a)
        if math.comb(sum(other_counts), missing_count) / math.comb(total, missing_count) < 0.01:
            return None
    return sum(a * b for a, b in zip(left, right, strict=True)) / sum(left)


def score_edsm(red, blue):
    if red["ends"] + blue["ends"] and red["rejects"] + blue["rejects"]:
        return None
    return bool(red["ends"] and blue["ends"]) + bool(red["rejects"] and blue["rejects"])
