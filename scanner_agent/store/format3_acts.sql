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
