"""The minimal deterministic automaton of a language, and words that distinguish its states."""

from dataclasses import replace

import numpy as np

from logdiff.arrays import Bools, Int32s, Int64s, compute_offsets, take_rows
from logdiff.automata.automaton import Automaton
from logdiff.automata.determinise import determinise_automaton
from logdiff.automata.model import Model
from logdiff.automata.specification import Specification
from logdiff.jit import jit_entry_point


def minimise_automaton(automaton: Automaton) -> Automaton:
    """Return the minimal trim automaton with the language of `automaton`.

    States are numbered breadth first and unused events are dropped, so two automata of one language
    give equal arrays. Merged states sum their counts, and keep the name of the first.
    """
    automaton = determinise_automaton(automaton)
    useful_mask = np.zeros(automaton.states, np.bool_)
    useful_mask[find_reachable_states(automaton)] = True
    useful_mask &= compute_coreachable_mask(automaton)
    keep_mask = useful_mask[automaton.source] & useful_mask[automaton.target]
    source, event, target = (
        automaton.source[keep_mask],
        automaton.event[keep_mask],
        automaton.target[keep_mask],
    )
    block, _, _ = compute_state_classes(source, event, target, automaton.final & useful_mask)

    # All useful members of a block have the same transitions, so the first represents it.
    members = np.flatnonzero(useful_mask) if useful_mask.any() else np.array([automaton.initial])
    representatives = np.zeros(automaton.states + 1, np.int32)
    representatives[block[members[::-1]]] = members[::-1]
    offsets = compute_offsets(np.bincount(source, minlength=automaton.states))
    start = representatives[block[[automaton.initial]]]
    order = _search_breadth_first(offsets, representatives[block[target]], start)
    new_indices = np.zeros(automaton.states + 1, np.int32)
    new_indices[block[order]] = np.arange(len(order))
    new_indices = new_indices[block]

    rows, new_offsets = take_rows(offsets, order)
    merged = new_offsets[new_indices[source]] + np.arange(len(source)) - offsets[source]
    used_events, codes = np.unique(event[rows], return_inverse=True)
    names = automaton.state_names
    return Automaton(
        names=tuple(automaton.names[code] for code in used_events.tolist()),
        source=new_indices[source[rows]],
        event=codes.astype(np.int32),
        target=new_indices[target[rows]],
        counts=np.bincount(merged, automaton.counts[keep_mask], len(rows)).astype(np.int64),
        final=automaton.final[order],
        final_counts=np.bincount(new_indices[members], automaton.final_counts[members]).astype(
            np.int64
        ),
        state_names=tuple(names[s] if names else f"s{s}" for s in order.tolist()),
    )


def minimise_model(model: Model) -> Model:
    """Minimise `model` as `minimise_automaton` does, and return a model of the same type."""
    if isinstance(model, Specification):
        return replace(model, automaton=minimise_automaton(model.automaton))
    if isinstance(model, Automaton):
        return minimise_automaton(model)
    # Events are numeric codes here, because a name can contain the separating slash.
    source, symbol = np.nonzero(model.successor >= 0)
    output_count = max(len(model.outputs), 1)
    codes = (symbol * output_count + model.output[source, symbol]).tolist()
    minimal = minimise_automaton(
        Automaton.build(
            list(map(str, codes)),
            source,
            range(len(codes)),
            model.successor[source, symbol],
            np.ones(model.states, np.bool_),
            initial=model.initial,
            state_names=model.state_names,
        )
    )
    input_codes, output_codes = np.divmod(
        np.array(minimal.names, np.int64)[minimal.event], output_count
    )
    successor, output = np.full((2, minimal.states, len(model.inputs)), -1, np.int32)
    successor[minimal.source, input_codes], output[minimal.source, input_codes] = (
        minimal.target,
        output_codes,
    )
    return replace(
        model, successor=successor, output=output, initial=0, state_names=minimal.state_names
    )


def find_reachable_states(automaton: Automaton) -> Int32s:
    """Return the states that are reachable from the initial state, breadth first."""
    start = np.array([automaton.initial], np.int32)
    return _search_breadth_first(automaton.offsets, automaton.target, start)


def compute_coreachable_mask(automaton: Automaton) -> Bools:
    """Return the mask of the states from which a final state is reachable."""
    offsets, order = _index_incoming(automaton.target, automaton.states)
    finals = np.flatnonzero(automaton.final).astype(np.int32)
    coreachable_mask = np.zeros(automaton.states, np.bool_)
    coreachable_mask[_search_breadth_first(offsets, automaton.source[order], finals)] = True
    return coreachable_mask


def compute_state_classes(
    source: Int32s, event: Int32s, target: Int32s, final: Bools
) -> tuple[Int32s, Int32s, Int32s]:
    """Return (classes, heads, tails): each state's equivalence class, and separating words.

    The transitions must be deterministic. Word 0 is empty, and word `w` is the event `heads[w]`
    followed by word `tails[w]`: the set is closed under suffixes.
    """
    # The sink state, to which missing transitions lead, must be distinguished too.
    offsets, order = _index_incoming(target, len(final) + 1)
    finals, event_count = np.flatnonzero(final).astype(np.int32), int(event.max(initial=0)) + 1
    classes, heads, tails = _refine_partition(
        offsets, event[order], source[order], finals, event_count
    )
    return classes[:-1], heads, tails


def _index_incoming(target: Int32s, state_count: int) -> tuple[Int64s, Int64s]:
    return compute_offsets(np.bincount(target, minlength=state_count)), np.argsort(
        target, kind="stable"
    )


@jit_entry_point
def _search_breadth_first(offsets: Int64s, target: Int32s, starts: Int32s) -> Int32s:
    order = np.empty(len(offsets) - 1, np.int32)
    visited = np.zeros(len(order), np.bool_)
    visited_count = 0
    for state in starts:
        order[visited_count], visited[state] = state, True
        visited_count += 1
    head = 0
    while head < visited_count:
        for t in range(offsets[order[head]], offsets[order[head] + 1]):
            if not visited[target[t]]:
                order[visited_count], visited[target[t]] = target[t], True
                visited_count += 1
        head += 1
    return order[:visited_count]


@jit_entry_point
def _split_blocks(
    members: Int32s, block: Int32s, sizes: Int32s, scratch: Int32s, block_count: int
) -> int:
    """Split `members` from the rest of each block, and return the new block count."""
    member_counts, new_blocks = scratch[0], scratch[1]
    for state in members:
        member_counts[block[state]] += 1
    for state in members:
        old_block = block[state]
        if member_counts[old_block]:
            new_blocks[old_block] = old_block
            if member_counts[old_block] < sizes[old_block]:
                new_blocks[old_block], sizes[block_count] = block_count, member_counts[old_block]
                sizes[old_block] -= member_counts[old_block]
                block_count += 1
            member_counts[old_block] = 0
        block[state] = new_blocks[old_block]
    return block_count


@jit_entry_point
def _refine_partition(
    offsets: Int64s, event: Int32s, source: Int32s, finals: Int32s, event_count: int
) -> tuple[Int32s, Int32s, Int32s]:
    """Prepend each event to each word in turn, and keep the new words that split a block."""
    state_count = len(offsets) - 1
    block, sizes = np.zeros(state_count, np.int32), np.zeros(state_count, np.int32)
    scratch = np.zeros((2, state_count), np.int32)
    heads, tails = np.zeros(state_count + 1, np.int32), np.zeros(state_count + 1, np.int32)
    # The transitions into a set of states, as one linked list for each event.
    list_heads, list_links = np.zeros(event_count, np.int32), np.zeros(len(event) + 1, np.int32)
    members = np.zeros(state_count, np.int32)
    sizes[0] = state_count
    block_count = _split_blocks(finals, block, sizes, scratch, 1)
    accepting = [finals]  # For each word, the states that accept it.
    word = 0
    while word < len(accepting) and block_count < state_count:
        incoming_events = [event[t] for t in range(0)]
        for state in accepting[word]:
            for t in range(offsets[state], offsets[state + 1]):
                if not list_heads[event[t]]:
                    incoming_events.append(event[t])
                list_links[t + 1], list_heads[event[t]] = list_heads[event[t]], t + 1
        for head in incoming_events:
            member_count = 0
            while list_heads[head]:
                members[member_count], list_heads[head] = (
                    source[list_heads[head] - 1],
                    list_links[list_heads[head]],
                )
                member_count += 1
            previous_count, block_count = (
                block_count,
                _split_blocks(members[:member_count], block, sizes, scratch, block_count),
            )
            if block_count > previous_count:
                heads[len(accepting)], tails[len(accepting)] = head, word
                accepting.append(members[:member_count].copy())
        accepting[word] = finals  # Releases the array.
        word += 1
    return block, heads[: len(accepting)], tails[: len(accepting)]
