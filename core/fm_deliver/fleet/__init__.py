"""Work on many panes at once."""
