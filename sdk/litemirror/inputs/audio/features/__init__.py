"""Spectrograms, mel bands and MFCCs: one pipeline, with the defaults and quirks of seven makers."""
