
-- Checksums by which the sources of erased pages are known again, so that they are not taken in anew.
CREATE TABLE erased_sources (checksum TEXT PRIMARY KEY) WITHOUT ROWID;

-- A worker may have been looking at a page while it was erased.
CREATE TRIGGER no_extracts_of_erased_pages BEFORE INSERT ON extracts
WHEN (SELECT state FROM pages WHERE id = new.page) = 'erased' BEGIN
    SELECT RAISE(IGNORE);
END;

-- Earlier releases kept no note of their backups, and an erasure must warn of them.
INSERT INTO settings SELECT 'backed up', json_object('an earlier release', unixepoch()) FROM pages LIMIT 1;
