# Model-labelled.
