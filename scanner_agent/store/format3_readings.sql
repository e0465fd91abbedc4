
-- What OCR read on a capture. `words` is the whole Reading, as deflated JSON.
CREATE TABLE readings (
    capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE,
    rotation INTEGER NOT NULL,
    languages TEXT,
    missing_language TEXT,
    text TEXT NOT NULL,
    words BLOB
);
CREATE INDEX readings_in_missing_languages ON readings (capture) WHERE missing_language IS NOT NULL;
ALTER TABLE batches ADD COLUMN languages JSON TEXT;

-- Earlier formats kept plain text, with no places and no note of its languages.
INSERT INTO readings (capture, rotation, text)
SELECT master, rotation, CAST(value AS TEXT) FROM extracts JOIN pages ON pages.id = page
WHERE name = 'text' AND master IS NOT NULL;
DELETE FROM extracts WHERE name = 'text' AND page IN (SELECT id FROM pages WHERE master IS NOT NULL);

-- What went out with text is taken to have been read in the station's present languages.
UPDATE deliveries SET contents = json_set(
    contents, '$.languages', json((SELECT value -> 'ocr_languages' FROM settings WHERE key = 'setup'))
) WHERE contents ->> 'kind' = 'alto'
OR (contents ->> 'own_pages' AND contents ->> 'kind' = 'pdf' AND NOT contents ->> 'lacks_text');
