-- The two pages of an opening each have a record of its capture, with the outline of their own leaf.
ALTER TABLE captures ADD COLUMN half JSON TEXT;
ALTER TABLE batches ADD COLUMN spreads INTEGER;
ALTER TABLE batches ADD COLUMN right_to_left INTEGER NOT NULL DEFAULT FALSE;
