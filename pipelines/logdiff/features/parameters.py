"""The fixed parameters that decide what is raised or merged.

The others are the settings in `[findings]`. tests/findings/test_parameters.py fails if one moves.
"""

# A change by this factor is a change in kind, not in degree. It applies to the odds of a feature,
# and to the relative risk that links two features.
LARGE_RATIO = 5.0

# Behaviour in at most this fraction of the reference traces that could show it is not normal
# behaviour: a bug that slipped into the reference is still reported as new.
MAX_RARE_RATE = 0.005

# "Nearly all" of a set of traces. Real logs lose and reorder lines, so no rule may need all.
MIN_COVERAGE = 0.85

# The reference is cut into this many time blocks. More blocks miss slow variation, and fewer
# leave too few degrees of freedom to estimate it.
TIME_BLOCK_COUNT = 10

# An association between two features, or variation between blocks, counts from this many standard
# errors. Lower values would let sampling noise absorb findings and inflate variances.
MIN_Z_SCORE = 3.0

# A never-seen error, or the lack of an event that every reference run logs, is tested at this
# multiple of `findings.alpha`: either may show in a single trace, and missing it costs most.
ERROR_ALPHA_FACTOR = 10.0

# From this many unrelated slower steps, the cause is the host and not the steps.
MIN_GENERAL_SLOWDOWN_STEPS = 3
