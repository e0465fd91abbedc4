-- Format version 3.

-- Pages of several batches may share a file, and a prune must find them all.
CREATE INDEX captures_by_path ON captures (path, frame);
