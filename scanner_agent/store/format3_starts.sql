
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
