"""Masters, PDFs and manifests, made from what a Client gives."""
