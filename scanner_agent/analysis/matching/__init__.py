"""Finding the page that a capture shows again, and choosing a page's master."""
