"""Work over many clips: cross-validation, scoring, offset search and reports."""
