-- The size and times that each watched file had when it was taken.
CREATE TABLE watched_files (path TEXT PRIMARY KEY, stamp JSON NOT NULL) WITHOUT ROWID;
INSERT INTO watched_files SELECT substr(key, 7), value FROM settings WHERE key GLOB 'taken *';
DELETE FROM settings WHERE key GLOB 'taken *';

CREATE INDEX watched_captures_by_checksum ON captures (sha256) WHERE source = 'folder';
