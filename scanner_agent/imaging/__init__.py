"""Operations on pictures: geometry, finding the sheet, alignment, barcodes and OCR."""
