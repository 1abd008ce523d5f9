"""The standing testbed: one drill that stays up, with faults given by hand."""
