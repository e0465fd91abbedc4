-- Format version 3.

-- Pages of several batches may share a file, and a prune must find them all.
CREATE INDEX captures_by_path ON captures (path, frame);

-- A join names its two pages, and what else divides a batch can be asked for.
ALTER TABLE pages ADD COLUMN joined INTEGER AS (said ->> 'joined');
ALTER TABLE pages ADD COLUMN adrift INTEGER AS (seen ->> 'adrift');
ALTER TABLE pages ADD COLUMN answer INTEGER AS (follows ->> 'answer');
ALTER TABLE pages ADD COLUMN join_lapsed INTEGER AS (coalesce(follows ->> 'join_lapsed', FALSE));
ALTER TABLE pages ADD COLUMN counted INTEGER AS (coalesce(follows ->> 'counted', 0));
ALTER TABLE pages ADD COLUMN divides INTEGER AS (follows ->> 'divides');
CREATE INDEX pages_by_joined ON pages (joined) WHERE joined IS NOT NULL;
CREATE INDEX pages_that_start ON pages (batch, position) WHERE starts;
CREATE INDEX pages_that_divide ON pages (batch, position) WHERE divides;
UPDATE pages SET follows = json_set(follows, '$.answer', said -> 'cut') WHERE said_cut IS NOT NULL;
UPDATE pages SET
    said = json_set(said, '$.joined', coalesce(iif(guess IS NULL, NULL, previous), (
        SELECT other.id FROM pages AS other
        WHERE other.batch = pages.batch AND other.position < pages.position
        AND other.document = pages.document AND (NOT other.blank OR other.id = other.document)
        ORDER BY other.position DESC LIMIT 1
    ))),
    follows = json_set(follows, '$.coded', json(iif(
        side = 'front' AND (SELECT findings ->> 'starts' FROM captures WHERE id = basis) IS NOT NULL, 'true', 'false'
    )))
WHERE said_cut = FALSE;
UPDATE pages SET follows = json_set(follows, '$.counted', (
    SELECT count(DISTINCT other.sheet) FROM pages AS other
    WHERE other.batch = pages.batch AND other.document = pages.document AND other.sheet != pages.sheet
    AND other.position BETWEEN (SELECT position FROM pages AS first WHERE first.id = pages.document) AND pages.position
)) WHERE batch IN (SELECT id FROM batches WHERE document_sheets);
ALTER TABLE batches ADD COLUMN stack_head INTEGER;
UPDATE batches SET stack_head = (SELECT min(id) FROM pages WHERE batch = batches.id AND sheet >= stack_start)
WHERE mid_stack;
-- A mailroom's new batches split their stacks, unless its configuration says how they are divided.
UPDATE settings SET value = json_set(value, '$.split', 'stacks')
WHERE key = 'setup' AND value ->> 'preset' = 'mailroom'
AND (SELECT value ->> '$.setup.split' FROM settings WHERE key = 'configuration') IS NULL;

-- An imported file may hold content that belongs to none of its pages.
ALTER TABLE captures ADD COLUMN bound INTEGER NOT NULL DEFAULT FALSE;

ALTER TABLE batches ADD COLUMN awaits TEXT NOT NULL DEFAULT 'reload';
UPDATE batches SET awaits = 'rest' WHERE 'nothing owed ' || id IN (SELECT key FROM settings WHERE value = 'true');
DELETE FROM settings WHERE key LIKE 'nothing owed %';

-- Look-alikes are found from the sketches themselves.
DROP TABLE hashes;

ALTER TABLE pages RENAME COLUMN seen TO observed;
ALTER TABLE pages RENAME COLUMN said TO manual;
ALTER TABLE pages RENAME COLUMN follows TO derived;
ALTER TABLE pages RENAME COLUMN said_cut TO manual_cut;
ALTER TABLE pages RENAME COLUMN said_separator TO manual_separator;
ALTER TABLE captures RENAME COLUMN said_rotation TO manual_rotation;
UPDATE arrivals SET place = replace(replace(replace(
    place, '"seen":{', '"observed":{'), '"said":{', '"manual":{'), '"follows":{', '"derived":{'
);

-- Every act of an operator can be undone, and not only an operation on classes.
ALTER TABLE class_changes RENAME TO acts;
ALTER TABLE acts ADD COLUMN summary TEXT NOT NULL DEFAULT '';
ALTER TABLE acts ADD COLUMN of_classes INTEGER NOT NULL DEFAULT TRUE;
ALTER TABLE acts ADD COLUMN batch INTEGER;
ALTER TABLE acts ADD COLUMN page INTEGER;
ALTER TABLE acts ADD COLUMN job INTEGER;
ALTER TABLE acts ADD COLUMN changes JSON TEXT NOT NULL DEFAULT '{}';
ALTER TABLE acts ADD COLUMN passed INTEGER NOT NULL DEFAULT FALSE;
CREATE INDEX acts_by_job ON acts (job) WHERE job IS NOT NULL;
UPDATE acts SET summary = kind || ' (' || (
    SELECT coalesce(group_concat(name, ', '), '') FROM (
        SELECT value ->> 'name' AS name FROM json_each(acts.after) UNION ALL SELECT key FROM json_each(acts.protocols)
    )
) || ')';
-- Format 2 did not note which validations a reactivation withdrew: those of the split that it took back.
UPDATE acts SET changes = json_object('withdrawn', json((SELECT validations FROM acts AS split WHERE split.id = acts.undid)))
WHERE undid IS NOT NULL;

-- Only a note used to say that a rescan may show another sheet.
ALTER TABLE captures ADD COLUMN doubtful INTEGER NOT NULL DEFAULT FALSE;
UPDATE captures SET doubtful = TRUE WHERE notes LIKE '%does not show the same page%';

-- Checksums by which the sources of erased pages are known again, so that they are not taken in anew.
CREATE TABLE erased_sources (checksum TEXT PRIMARY KEY) WITHOUT ROWID;

-- A worker may have been looking at a page while it was erased.
CREATE TRIGGER no_extracts_of_erased_pages BEFORE INSERT ON extracts
WHEN (SELECT state FROM pages WHERE id = new.page) = 'erased' BEGIN
    SELECT RAISE(IGNORE);
END;

-- Earlier releases kept no note of their backups, and an erasure must warn of them.
INSERT INTO settings SELECT 'backed up', json_object('an earlier release', unixepoch()) FROM pages LIMIT 1;

-- The breaks in a book's page numbers are listed, and stop at one page if its blanks are skipped.
ALTER TABLE batches ADD COLUMN skip_blanks INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE pages ADD COLUMN skips_blanks INTEGER AS (manual ->> 'skips_blanks');
ALTER TABLE pages ADD COLUMN has_break INTEGER AS (observed ->> '$.pagination.break_before' IS NOT NULL);
CREATE INDEX pages_that_skip_blanks ON pages (batch) WHERE skips_blanks;
CREATE INDEX pages_after_breaks ON pages (batch, position) WHERE has_break;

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

-- What a destination has said of a delivery.
ALTER TABLE deliveries ADD COLUMN receipt JSON TEXT;
ALTER TABLE deliveries ADD COLUMN refusal TEXT;
ALTER TABLE deliveries ADD COLUMN untaken INTEGER NOT NULL DEFAULT FALSE;
CREATE INDEX deliveries_by_remote_id ON deliveries (destination, receipt ->> 'document') WHERE NOT retired;
CREATE INDEX deliveries_untaken ON deliveries (destination) WHERE untaken;

-- Each batch's documents are counted, and a cut that was corrected counts as an error and not as accepted.
INSERT INTO tallies SELECT 'documents', batch, count(*) FROM pages WHERE document = id GROUP BY batch;
DELETE FROM tallies WHERE scope = 'boundaries' AND key IN ('accepted', 'mistaken');
INSERT INTO tallies SELECT 'boundaries', 'mistaken', count(*) FROM pages WHERE derived ->> 'miscut';
INSERT INTO tallies SELECT 'boundaries', 'accepted', count(*) FROM pages
WHERE guess = 'sure' AND NOT observed ->> '$.boundary.audit' AND NOT derived ->> 'miscut';

-- The text that a page of an imported PDF came with.
CREATE TABLE pdf_texts (capture INTEGER PRIMARY KEY REFERENCES captures ON DELETE CASCADE, text TEXT NOT NULL);

-- A row for each page, under the page's id, with its text as domain/search_text.py folds it.
CREATE VIRTUAL TABLE search_index USING fts5(text, tokenize = 'trigram case_sensitive 1', columnsize = 0);
-- The pages with content of which the index has no text.
CREATE TABLE search_unread (page INTEGER PRIMARY KEY);
-- The pages whose rows in those two are out of date. The triggers see to it that no change is missed.
CREATE TABLE search_queue (page INTEGER PRIMARY KEY);
INSERT INTO search_queue SELECT id FROM pages;

CREATE TRIGGER search_new_page AFTER INSERT ON pages BEGIN
    INSERT INTO search_queue VALUES (new.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_lost_page AFTER DELETE ON pages BEGIN
    INSERT INTO search_queue VALUES (old.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_changed_page AFTER UPDATE OF batch, file, manual, derived ON pages
WHEN (old.batch, old.file, old.master, old.state, old.blank, old.manual ->> 'title')
IS NOT (new.batch, new.file, new.master, new.state, new.blank, new.manual ->> 'title') BEGIN
    INSERT INTO search_queue VALUES (new.id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_new_capture AFTER INSERT ON captures BEGIN
    INSERT INTO search_queue VALUES (new.page) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_changed_capture AFTER UPDATE OF page, findings, pruned ON captures BEGIN
    INSERT INTO search_queue VALUES (old.page), (new.page) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_renamed_batch AFTER UPDATE OF name ON batches BEGIN
    INSERT INTO search_queue SELECT id FROM pages WHERE batch = new.id ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_new_reading AFTER INSERT ON readings BEGIN
    INSERT INTO search_queue SELECT page FROM captures WHERE id = new.capture ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_changed_reading AFTER UPDATE OF text ON readings BEGIN
    INSERT INTO search_queue SELECT page FROM captures WHERE id = new.capture ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_lost_reading AFTER DELETE ON readings BEGIN
    INSERT INTO search_queue SELECT page FROM captures WHERE id = old.capture ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_lost_pdf_text AFTER DELETE ON pdf_texts BEGIN
    INSERT INTO search_queue SELECT page FROM captures WHERE id = old.capture ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER search_text_of_example AFTER INSERT ON extracts WHEN new.name = 'text' BEGIN
    INSERT INTO search_queue VALUES (new.page) ON CONFLICT DO NOTHING;
END;

-- A batch's catalogue data, its declared resolution, and the watched subfolder that feeds it.
ALTER TABLE batches ADD COLUMN book JSON TEXT NOT NULL DEFAULT '{}';
ALTER TABLE batches ADD COLUMN dpi INTEGER;
ALTER TABLE batches ADD COLUMN folder TEXT;
CREATE INDEX batches_by_folder ON batches (folder) WHERE folder IS NOT NULL;

-- What an imported file says of its own making.
ALTER TABLE captures ADD COLUMN made_by TEXT;
ALTER TABLE captures ADD COLUMN made_at REAL;

-- The two pages of an opening each have a record of its capture, with the outline of their own leaf.
ALTER TABLE captures ADD COLUMN half JSON TEXT;
ALTER TABLE batches ADD COLUMN spreads INTEGER;
ALTER TABLE batches ADD COLUMN right_to_left INTEGER NOT NULL DEFAULT FALSE;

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
CREATE INDEX pages_unpaired ON pages (id) WHERE unpaired;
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

-- Earlier releases merged two documents when the separator or code between them was discarded. The page after
-- it is marked as a start and analysed again, which holds it back until its batch has been divided afresh.
UPDATE pages SET
    observed = json_set(observed, '$.outdated', json('true')),
    derived = json_set(derived, '$.coded', json('true'), '$.state', 'captured', '$.to_analyse', json('true'))
WHERE id IN (
    SELECT (
        SELECT id FROM pages AS next
        WHERE next.batch = gone.batch AND next.position > gone.position AND next.document IS NOT NULL
        ORDER BY next.position LIMIT 1
    ) FROM pages AS gone WHERE gone.discarded AND (gone.separator OR gone.coded)
) AND document != id AND manual_cut IS NULL AND NOT (SELECT pruned FROM captures WHERE id = basis);

-- The size and times that each watched file had when it was taken.
CREATE TABLE watched_files (path TEXT PRIMARY KEY, stamp JSON NOT NULL) WITHOUT ROWID;
INSERT INTO watched_files SELECT substr(key, 7), value FROM settings WHERE key GLOB 'taken *';
DELETE FROM settings WHERE key GLOB 'taken *';

CREATE INDEX watched_captures_by_checksum ON captures (sha256) WHERE source = 'folder';
