"""The default learner, mOC-iSVM, and the parts that it shares with the paper's."""
