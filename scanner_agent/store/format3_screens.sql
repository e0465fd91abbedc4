-- Each batch's documents are counted, and a cut that was corrected counts as an error and not as accepted.
INSERT INTO tallies SELECT 'documents', batch, count(*) FROM pages WHERE document = id GROUP BY batch;
DELETE FROM tallies WHERE scope = 'boundaries' AND key IN ('accepted', 'mistaken');
INSERT INTO tallies SELECT 'boundaries', 'mistaken', count(*) FROM pages WHERE derived ->> 'miscut';
INSERT INTO tallies SELECT 'boundaries', 'accepted', count(*) FROM pages
WHERE guess = 'sure' AND NOT observed ->> '$.boundary.audit' AND NOT derived ->> 'miscut';
