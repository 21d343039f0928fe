"""BaySpec (Mrowca et al., 2019): LTL formulas from probable paths in Bayesian networks."""

from logdiff.rules.bayspec.mining import mine_bayspec

__all__ = ["mine_bayspec"]
