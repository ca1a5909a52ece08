-- Times are milliseconds since 1970, UTC. JSON columns hold the model values of model/serial.h.

CREATE TABLE objects (
  id INTEGER PRIMARY KEY AUTOINCREMENT,  -- In order of arrival.
  file TEXT NOT NULL,                    -- Named by the BLAKE2b-256 of its bytes.
  source TEXT NOT NULL,                  -- JSON.
  origin TEXT NOT NULL,                  -- Its name in the inbox.
  received INTEGER NOT NULL,
  facts TEXT,                            -- JSON. Null until a worker has read it.
  attempts INTEGER NOT NULL DEFAULT 0,   -- Workers that died of it.
  in_air INTEGER,                        -- Of an image, once its transmission is known.
  assignment TEXT,                       -- JSON.
  dismissal TEXT NOT NULL DEFAULT '',
  UNIQUE (file, source)
);
CREATE INDEX objects_to_index ON objects (attempts, id) WHERE facts IS NULL;
CREATE INDEX objects_by_arrival ON objects (received);

-- Objects that a chain of keys joins form a case, which is always matched as a whole.
CREATE TABLE links (
  key TEXT NOT NULL,
  object INTEGER NOT NULL REFERENCES objects,
  PRIMARY KEY (key, object)
) WITHOUT ROWID;
CREATE INDEX links_by_object ON links (object);

-- Cases to match again, each named by one of its objects.
CREATE TABLE agenda (
  object INTEGER PRIMARY KEY REFERENCES objects,
  due INTEGER NOT NULL
);
CREATE INDEX agenda_by_due ON agenda (due);

CREATE TABLE holds (
  object INTEGER PRIMARY KEY REFERENCES objects,
  kind TEXT NOT NULL,
  cause TEXT NOT NULL,
  rival INTEGER REFERENCES objects,
  batch TEXT NOT NULL,  -- Holds of one batch share a mail.
  alert_due INTEGER,    -- Null if no alert is owed.
  alerted INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX holds_to_alert ON holds (batch, alert_due) WHERE alert_due IS NOT NULL;

CREATE TABLE jobs (
  key TEXT PRIMARY KEY,                        -- The digest of the comparison.
  object INTEGER NOT NULL REFERENCES objects,  -- One of its case.
  comparison TEXT NOT NULL,                    -- JSON.
  due INTEGER,                                 -- Null once it has an outcome.
  attempts INTEGER NOT NULL DEFAULT 0,
  outcome TEXT,                                -- JSON, without DVH curves.
  measurement TEXT                             -- JSON, whole.
);
CREATE INDEX jobs_by_due ON jobs (due) WHERE due IS NOT NULL;
CREATE INDEX jobs_by_object ON jobs (object);

CREATE TABLE fractions (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  patient_id TEXT NOT NULL,
  plan_uid TEXT NOT NULL,
  plan_label TEXT NOT NULL,
  course_uid TEXT NOT NULL,
  machine TEXT NOT NULL,
  fraction_group INTEGER NOT NULL,
  treated INTEGER NOT NULL,
  number INTEGER NOT NULL,
  number_inferred INTEGER NOT NULL,
  fractions_planned INTEGER,
  version INTEGER NOT NULL DEFAULT 0,   -- Of its current result.
  withdrawn INTEGER NOT NULL DEFAULT 0  -- Later data showed it to be no fraction of its own.
);
CREATE INDEX fractions_by_patient ON fractions (patient_id, treated);

CREATE TABLE members (
  object INTEGER NOT NULL REFERENCES objects,
  fraction INTEGER NOT NULL REFERENCES fractions,
  PRIMARY KEY (object, fraction)
) WITHOUT ROWID;
CREATE INDEX members_by_fraction ON members (fraction);

CREATE TABLE results (
  fraction INTEGER NOT NULL REFERENCES fractions,
  version INTEGER NOT NULL,
  made INTEGER NOT NULL,
  verdict TEXT NOT NULL,
  result TEXT NOT NULL,  -- JSON.
  PRIMARY KEY (fraction, version)
);
CREATE TRIGGER results_never_change BEFORE UPDATE ON results
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER results_stay BEFORE DELETE ON results
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;

CREATE TABLE alerts (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  made INTEGER NOT NULL,
  fraction INTEGER REFERENCES fractions,  -- Null for held data and technical faults.
  verdict TEXT,
  subject TEXT NOT NULL,
  body TEXT NOT NULL,
  addressed INTEGER NOT NULL DEFAULT 0    -- It has its rows in the outbox.
);
CREATE INDEX alerts_by_fraction ON alerts (fraction);
CREATE INDEX alerts_to_address ON alerts (id) WHERE NOT addressed;

-- One row per recipient, so that one who is refused does not hold up the others.
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY,
  alert INTEGER NOT NULL REFERENCES alerts,
  recipient TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  due INTEGER,  -- Null once it is sent.
  sent INTEGER,
  error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX outbox_by_due ON outbox (due) WHERE due IS NOT NULL;

CREATE TABLE settings (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;
