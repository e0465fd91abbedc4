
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
