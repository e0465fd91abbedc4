-- Format version 1: the ledger of deliveries.

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    operator TEXT NOT NULL,
    batch INTEGER NOT NULL REFERENCES batches,
    destination TEXT NOT NULL,
    file TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL,
    contents JSON TEXT NOT NULL,
    staged TEXT,
    retired INTEGER NOT NULL
);
CREATE INDEX deliveries_by_batch ON deliveries (batch, destination);
CREATE UNIQUE INDEX deliveries_by_name ON deliveries (destination, file) WHERE NOT retired;
CREATE INDEX deliveries_staged ON deliveries (destination) WHERE staged IS NOT NULL;

INSERT INTO settings VALUES ('ledger', json_quote(lower(hex(randomblob(16)))));
