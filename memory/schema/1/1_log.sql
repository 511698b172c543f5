create table sources (
    name text primary key,
    live integer not null,
    location text not null,
    started real not null,
    watched_until real not null
);

-- Thumbnails live in the database, so that one commit stores an event and its picture and no file can be orphaned.
create table pictures (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    time real not null,
    jpeg blob not null
);
create index pictures_by_time on pictures (source, time);

-- State, source, zone, box and since repeat what replaying the object's events gives.
create table objects (
    id integer primary key autoincrement,
    label text not null,
    name text,
    probable integer not null default 0,
    confidence real not null,
    first_seen real not null,
    state text not null,
    source text not null references sources on delete cascade,
    zone text not null,
    x1 real not null, y1 real not null, x2 real not null, y2 real not null,
    since real not null,
    -- The time of its newest event.
    changed real not null,
    -- Set when the camera turned away from its place.
    unwatched_since real
);
create index objects_by_label on objects (label, changed);
create index objects_by_name on objects (name, changed) where name is not null;
create index objects_by_state on objects (source, state, changed);
create index objects_by_change on objects (changed);

create table events (
    id integer primary key autoincrement,
    time real not null,
    source text not null references sources on delete cascade,
    kind text not null,
    object integer references objects on delete cascade,
    zone text,
    x1 real, y1 real, x2 real, y2 real,
    confidence real,
    from_zone text,
    heading text,
    inside integer references objects on delete set null,
    doubtful integer not null default 0,
    picture integer references pictures on delete set null
);
create index events_by_time on events (time);
create index events_by_object on events (object, time);
create index events_by_source on events (source, time);
create index events_by_kind on events (kind, time);
create index events_by_picture on events (picture) where picture is not null;
create index events_by_inside on events (inside) where inside is not null;

-- How an object appeared each time it came to rest. Vectors are float32.
create table looks (
    id integer primary key autoincrement,
    object integer not null references objects on delete cascade,
    time real not null,
    embedding blob not null,
    colours blob not null,
    crop blob not null
);
create index looks_by_object on looks (object, time);

-- Each source's settled scene: when this view `opened`, with its thumbnail then, and its `backdrop` as of `time`.
create table views (
    source text primary key references sources on delete cascade,
    opened real not null,
    picture blob not null,
    time real not null,
    width integer not null,
    height integer not null,
    backdrop blob not null
);

-- What stood in front of the scene, as packed bits, so that a thing recognised late still gets its `hidden` spells.
create table covers (
    source text not null references sources on delete cascade,
    time real not null,
    cells blob not null,
    primary key (source, time)
) without rowid;
