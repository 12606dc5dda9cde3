"""`list --live`. Only this package imports Textual."""
