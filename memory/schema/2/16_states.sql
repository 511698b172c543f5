-- A part of a source's picture, such as a door, that is classified into one of the values of its examples.
create table state_regions (
    id integer primary key autoincrement,
    name text not null unique collate nocase,
    source text not null references sources on delete cascade,
    x1 real not null, y1 real not null, x2 real not null, y2 real not null,
    -- The recording before this time has not been classified with the current examples. Null when all of it has.
    backfill_cursor real
);

-- `features` holds embeddings, and no picture.
create table state_examples (
    id integer primary key autoincrement,
    region integer not null references state_regions on delete cascade,
    value text not null,
    time real not null,
    features blob not null
);

-- A value holds from `time` until the region's next row. Null means unknown.
create table state_readings (
    region integer not null references state_regions on delete cascade,
    time real not null,
    value text,
    primary key (region, time)
) without rowid;

-- Set on `state_changed` events, which have no object.
alter table events add column region integer references state_regions on delete cascade;
alter table events add column state_value text;
create index events_by_region on events (region, time) where region is not null;
