"""What becomes of stored pages: verdicts, states, documents, masters and edits."""
