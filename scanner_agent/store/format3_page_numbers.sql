-- The breaks in a book's page numbers are listed, and stop at one page if its blanks are skipped.
ALTER TABLE batches ADD COLUMN skip_blanks INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE pages ADD COLUMN skips_blanks INTEGER AS (manual ->> 'skips_blanks');
ALTER TABLE pages ADD COLUMN has_break INTEGER AS (observed ->> '$.pagination.break_before' IS NOT NULL);
CREATE INDEX pages_that_skip_blanks ON pages (batch) WHERE skips_blanks;
CREATE INDEX pages_after_breaks ON pages (batch, position) WHERE has_break;
