-- One queue holds the pages that are to be judged again. The causes are those of `Cause` in stale.py.
CREATE TABLE stale_pages (
    id INTEGER PRIMARY KEY,
    cause INTEGER NOT NULL,
    page INTEGER NOT NULL REFERENCES pages ON DELETE CASCADE,
    UNIQUE (page, cause)
);
CREATE INDEX stale_pages_in_turn ON stale_pages (cause);

-- Format 2 did not record when a verdict was given, so it may rest on any example so far.
-- One field now says whether a page is reopened, and by what.
UPDATE pages SET observed = json_set(
    json_remove(observed, '$.reopened_by'),
    '$.judged_at', (SELECT coalesce(max(id), 0) FROM log),
    '$.reopened', iif(observed ->> 'reopened', coalesce(observed ->> 'reopened_by', 'edit'), NULL)
);
UPDATE arrivals SET place = json_remove(place, '$.page.observed.reopened');
CREATE INDEX pages_by_verdict ON pages (observed ->> '$.content.best', observed ->> 'judged_at')
    WHERE observed ->> '$.content.accepted' AND manual ->> '$.labels.content' IS NULL;
CREATE INDEX pages_accepted ON pages (label) WHERE state IN ('accepted', 'audit');
CREATE INDEX pages_by_reopener ON pages (observed ->> 'reopened') WHERE observed ->> 'reopened' IS NOT NULL;

-- These two columns are read from the guess itself, of which `derived` keeps no copy.
DROP INDEX pages_by_guess;
DROP INDEX pages_by_known_place;
ALTER TABLE pages DROP COLUMN guess;
ALTER TABLE pages DROP COLUMN guessed_start;
ALTER TABLE pages ADD COLUMN guess TEXT AS (CASE
    WHEN observed ->> '$.boundary.doubt' IS NOT NULL THEN 'doubtful' WHEN observed ->> 'boundary' IS NOT NULL THEN 'sure'
END);
ALTER TABLE pages ADD COLUMN guessed_start INTEGER AS (
    coalesce(observed ->> '$.boundary.starts' OR observed ->> '$.boundary.new_neighbour', FALSE)
);
CREATE INDEX pages_by_guess ON pages (guess, batch, position) WHERE guess IS NOT NULL;
CREATE INDEX pages_by_known_place ON pages (id)
    WHERE previous IS NOT NULL AND (guess IS NULL OR manual_cut IS NOT NULL);

-- What the old daemon had still to do: failed audits, and a change to the classes.
INSERT OR IGNORE INTO stale_pages (cause, page)
SELECT 2, page FROM log WHERE failed_audit AND standing
AND id > coalesce((SELECT CAST(value AS INTEGER) FROM settings WHERE key = 'reopened up to'), 0);
INSERT INTO stale_pages (cause, page)
SELECT 1, id FROM pages WHERE batch IN (SELECT id FROM batches WHERE state != 'finished')
AND (SELECT state != 'done' FROM jobs WHERE kind = 'resettle' ORDER BY id DESC LIMIT 1);
DELETE FROM settings WHERE key IN ('reopened up to', 'waiting pages judged with');
