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
