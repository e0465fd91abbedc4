"""Pages, batches, classes and settings, and the rules that settle a page. Nothing here reads or writes."""
