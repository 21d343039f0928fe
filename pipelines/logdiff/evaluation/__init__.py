"""Mutation evaluation of models and aligners."""
