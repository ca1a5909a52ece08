-- Times are milliseconds since 1970, UTC. JSON columns hold the model values of model/serial.h.

CREATE TABLE objects (
  id INTEGER PRIMARY KEY AUTOINCREMENT,  -- In order of arrival.
  file TEXT NOT NULL,                    -- Named by the SHA-256 of its bytes.
  source TEXT NOT NULL,                  -- JSON.
  origin TEXT NOT NULL,                  -- Its name in the inbox.
  received INTEGER NOT NULL,
  facts TEXT,                            -- JSON. Null until a worker has read it.
  attempts INTEGER NOT NULL DEFAULT 0,   -- Workers that died of it.
  in_air INTEGER,                        -- Of an image, once its transmission is known.
  assignment TEXT,                       -- JSON.
  dismissal TEXT NOT NULL DEFAULT '',
  form INTEGER NOT NULL DEFAULT 0,       -- Of its file: 0 plain, 1 compressed, 2 removed by retention.
  UNIQUE (file, source)
);
CREATE INDEX objects_to_index ON objects (attempts, id) WHERE facts IS NULL;
CREATE INDEX objects_by_arrival ON objects (form, received);

-- Objects that a chain of keys joins form a case, which is matched as a whole.
CREATE TABLE links (
  key TEXT NOT NULL,
  rest INTEGER NOT NULL DEFAULT 0,  -- Why matching skips this link: 0 it does not, 1 a spare CT, 2 no treatment.
  object INTEGER NOT NULL REFERENCES objects,
  PRIMARY KEY (key, rest, object)
) WITHOUT ROWID;
CREATE UNIQUE INDEX links_by_object ON links (object, key);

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
CREATE INDEX holds_by_kind ON holds (kind);
CREATE INDEX holds_by_rival ON holds (rival) WHERE rival IS NOT NULL;
CREATE INDEX holds_to_alert ON holds (batch, alert_due) WHERE alert_due IS NOT NULL;

CREATE TABLE jobs (
  key TEXT PRIMARY KEY,                        -- The digest of the comparison.
  object INTEGER NOT NULL REFERENCES objects,  -- One of its case.
  comparison TEXT NOT NULL,                    -- JSON.
  due INTEGER,                                 -- Null once it has an outcome.
  attempts INTEGER NOT NULL DEFAULT 0,
  outcome TEXT,                                -- JSON, without DVH curves.
  measurement TEXT,                            -- JSON, whole.
  revisit INTEGER                              -- If its outcome is a fault that may pass: when to try again.
);
CREATE INDEX jobs_by_due ON jobs (due) WHERE due IS NOT NULL;
CREATE INDEX jobs_to_revisit ON jobs (revisit) WHERE revisit IS NOT NULL;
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
  measure_first INTEGER NOT NULL,        -- Its protocol's schedule.
  measure_every INTEGER NOT NULL,
  withdrawn INTEGER NOT NULL DEFAULT 0,  -- Later data showed it to be no fraction of its own.
  -- The rest repeats its current result, for the indexes.
  version INTEGER NOT NULL DEFAULT 0,
  severity INTEGER NOT NULL DEFAULT 0,   -- The verdict: 0 is fail, in the order of model/result.h.
  target_diff REAL,
  open INTEGER NOT NULL DEFAULT 0        -- It waits for a sign-off.
);
CREATE INDEX fractions_by_patient ON fractions (patient_id, treated);
CREATE INDEX fractions_by_time ON fractions (treated, severity) WHERE NOT withdrawn;
CREATE INDEX fractions_by_severity ON fractions (severity, treated) WHERE NOT withdrawn;
CREATE INDEX fractions_by_machine ON fractions (machine, treated, target_diff, patient_id) WHERE NOT withdrawn;
CREATE INDEX fractions_by_machine_and_severity ON fractions (machine, severity, treated) WHERE NOT withdrawn;
CREATE INDEX fractions_open ON fractions (severity, fractions_planned - number, treated) WHERE open;

-- Retention has removed the files of these, so they are never judged again.
CREATE TABLE sealed_fractions (fraction INTEGER PRIMARY KEY REFERENCES fractions);

-- Its rows exist only within an erasure's transaction, and lift the ban on removing results and sign-offs.
CREATE TABLE erased_fractions (fraction INTEGER PRIMARY KEY);

CREATE TABLE patients (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE machines (
  name TEXT PRIMARY KEY,
  last_data INTEGER NOT NULL
) WITHOUT ROWID;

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
  digest TEXT NOT NULL,  -- Of the whole result.
  result TEXT NOT NULL,  -- JSON, without its inputs, which can be many.
  inputs TEXT NOT NULL,  -- JSON.
  PRIMARY KEY (fraction, version)
);
CREATE TRIGGER results_never_change BEFORE UPDATE ON results
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;
CREATE TRIGGER results_stay BEFORE DELETE ON results WHEN old.fraction NOT IN erased_fractions
BEGIN SELECT RAISE(ABORT, 'results are append-only'); END;

CREATE TABLE alerts (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  made INTEGER NOT NULL,
  topic TEXT NOT NULL,
  fraction INTEGER REFERENCES fractions,
  object INTEGER REFERENCES objects,
  symptom TEXT NOT NULL,
  alert TEXT NOT NULL,                  -- JSON.
  addressed INTEGER,                    -- When it got its rows in the outbox.
  watched INTEGER NOT NULL,             -- It is escalated unless somebody sees to it.
  acknowledged_by TEXT
);
CREATE INDEX alerts_by_fraction ON alerts (fraction);
CREATE INDEX alerts_by_object ON alerts (object) WHERE object IS NOT NULL;
CREATE INDEX alerts_by_time ON alerts (made);
CREATE INDEX alerts_to_address ON alerts (id) WHERE addressed IS NULL;
CREATE INDEX alerts_watched ON alerts (addressed) WHERE watched;

-- One row per recipient, so that one who is refused does not hold up the others.
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  alert INTEGER NOT NULL REFERENCES alerts,
  recipient TEXT NOT NULL,
  batch TEXT NOT NULL,  -- Unless it is empty, a recipient's due letters of one batch share a mail.
  attempts INTEGER NOT NULL DEFAULT 0,
  due INTEGER,  -- Null once it is sent.
  sent INTEGER,
  error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX outbox_by_alert ON outbox (alert);
CREATE INDEX outbox_by_due ON outbox (due) WHERE due IS NOT NULL;

CREATE TABLE accounts (
  name TEXT PRIMARY KEY COLLATE NOCASE,
  duty TEXT NOT NULL,
  password_hash TEXT NOT NULL  -- Argon2id.
) WITHOUT ROWID;

CREATE TABLE logins (
  token_digest TEXT PRIMARY KEY,
  account TEXT NOT NULL COLLATE NOCASE REFERENCES accounts ON DELETE CASCADE,
  for_programs INTEGER NOT NULL,
  used INTEGER NOT NULL,
  expires INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE sign_offs (
  fraction INTEGER NOT NULL,
  version INTEGER NOT NULL,
  user TEXT NOT NULL,
  made INTEGER NOT NULL,
  cause TEXT NOT NULL,
  decision TEXT NOT NULL,
  comment TEXT NOT NULL,
  FOREIGN KEY (fraction, version) REFERENCES results
);
CREATE INDEX sign_offs_by_fraction ON sign_offs (fraction);
CREATE TRIGGER sign_offs_never_change BEFORE UPDATE ON sign_offs
BEGIN SELECT RAISE(ABORT, 'sign-offs are append-only'); END;
CREATE TRIGGER sign_offs_stay BEFORE DELETE ON sign_offs WHEN old.fraction NOT IN erased_fractions
BEGIN SELECT RAISE(ABORT, 'sign-offs are append-only'); END;

CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  made INTEGER NOT NULL,
  user TEXT NOT NULL,
  address TEXT NOT NULL,
  action TEXT NOT NULL,
  patient_id TEXT NOT NULL,
  detail TEXT NOT NULL
);
CREATE INDEX audit_by_patient ON audit (patient_id);
CREATE TRIGGER audit_never_changes BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_stays BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

CREATE TABLE settings (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;
-- It tells this data folder's backups from another's.
INSERT INTO settings VALUES ('identity', lower(hex(randomblob(16))));
