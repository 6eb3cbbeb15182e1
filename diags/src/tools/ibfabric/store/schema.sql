-- Version 1 of an ibfabric history. docs/reference/history.md describes it.
-- A node is its GUID as text. Port 0 of a place stands for the whole node.

CREATE TABLE sweep (
    id INTEGER PRIMARY KEY,
    time_ms INTEGER NOT NULL
);
CREATE INDEX sweep_time ON sweep (time_ms);

CREATE TABLE name (
    node TEXT NOT NULL,
    description TEXT NOT NULL,
    sweep INTEGER NOT NULL,
    PRIMARY KEY (node, description)
) WITHOUT ROWID;

CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    sweep INTEGER NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX event_sweep ON event (sweep);

CREATE TABLE place (
    node TEXT NOT NULL,
    port INTEGER NOT NULL,
    event INTEGER NOT NULL,
    PRIMARY KEY (node, port, event)
) WITHOUT ROWID;
CREATE INDEX place_event ON place (event);

CREATE TABLE rise (
    node TEXT NOT NULL,
    port INTEGER NOT NULL,
    sweep INTEGER NOT NULL,
    counter TEXT NOT NULL,
    amount INTEGER NOT NULL,
    was_reset INTEGER NOT NULL,
    in_reboot INTEGER NOT NULL,
    PRIMARY KEY (node, port, sweep, counter)
) WITHOUT ROWID;
CREATE INDEX rise_sweep ON rise (sweep);

CREATE TABLE finding (
    id TEXT NOT NULL,
    rule TEXT NOT NULL,
    message TEXT NOT NULL,
    labels TEXT NOT NULL,
    ports TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER
);
CREATE INDEX finding_until ON finding (until);

CREATE TABLE part (
    kind TEXT NOT NULL,
    node TEXT NOT NULL,
    slot INTEGER NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER,
    serial TEXT,
    data TEXT NOT NULL
);
CREATE INDEX part_key ON part (node, kind, slot, until);
CREATE INDEX part_until ON part (until, kind);
CREATE INDEX part_serial ON part (serial) WHERE serial IS NOT NULL;

CREATE TABLE forgotten (
    node TEXT NOT NULL,
    port INTEGER NOT NULL,
    time_ms INTEGER NOT NULL
);
