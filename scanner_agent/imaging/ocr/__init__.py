"""OCR with Tesseract. `page.read_page` reads a whole page, and `engine` runs Tesseract itself."""
