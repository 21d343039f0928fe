"""Conversion of models to and from text. No module here does file I/O."""
