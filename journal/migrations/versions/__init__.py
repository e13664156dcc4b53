"""One module per format version of the journal."""
