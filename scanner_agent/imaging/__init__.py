"""Operations on pictures: geometry, finding the sheet, alignment and barcodes."""
