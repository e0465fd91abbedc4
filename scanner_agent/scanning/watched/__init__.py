"""The watched folder as a source of paper: which pages a file becomes, and where they go."""
