"""The default learner, mOC-iSVM, and the paper's literal one, which is kept for comparison."""
