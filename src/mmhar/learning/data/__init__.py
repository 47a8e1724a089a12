"""From labelled recordings to examples and folds."""
