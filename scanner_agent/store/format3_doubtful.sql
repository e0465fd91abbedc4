
-- Only a note used to say that a rescan may show another sheet.
ALTER TABLE captures ADD COLUMN doubtful INTEGER NOT NULL DEFAULT FALSE;
UPDATE captures SET doubtful = TRUE WHERE notes LIKE '%does not show the same page%';
