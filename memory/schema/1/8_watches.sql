-- What the user asked to be told of. `kinds` is separated by spaces; `after` is the last event logged before it was set.
create table watches (
    id integer primary key autoincrement,
    what text not null,
    kinds text not null,
    zone text,
    source text,
    once integer not null,
    created real not null,
    after integer not null,
    fired real
);
