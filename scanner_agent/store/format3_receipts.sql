-- What a destination has said of a delivery.
ALTER TABLE deliveries ADD COLUMN receipt JSON TEXT;
ALTER TABLE deliveries ADD COLUMN refusal TEXT;
ALTER TABLE deliveries ADD COLUMN untaken INTEGER NOT NULL DEFAULT FALSE;
CREATE INDEX deliveries_by_remote_id ON deliveries (destination, receipt ->> 'document') WHERE NOT retired;
CREATE INDEX deliveries_untaken ON deliveries (destination) WHERE untaken;
