"""Getting one message into one pane, at most once, with proof."""
