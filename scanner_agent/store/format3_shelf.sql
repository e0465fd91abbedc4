-- A batch's catalogue data, its declared resolution, and the watched subfolder that feeds it.
ALTER TABLE batches ADD COLUMN book JSON TEXT NOT NULL DEFAULT '{}';
ALTER TABLE batches ADD COLUMN dpi INTEGER;
ALTER TABLE batches ADD COLUMN folder TEXT;
CREATE INDEX batches_by_folder ON batches (folder) WHERE folder IS NOT NULL;

-- What an imported file says of its own making.
ALTER TABLE captures ADD COLUMN made_by TEXT;
ALTER TABLE captures ADD COLUMN made_at REAL;
