"""A fleet from a spreadsheet's CSV."""
