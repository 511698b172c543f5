-- What inspections of the recording found. `words` is the row's text in lower case, for searching.
create table findings (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    start real not null,
    "end" real not null,
    subject text not null,
    aspect text not null,
    claim text not null,
    confidence real not null check (confidence between 0 and 1),
    method text not null,
    limits text not null,
    by_model integer not null,
    object integer references objects on delete cascade,
    revision integer not null,
    words text not null
);
create index findings_by_time on findings (source, start);
create index findings_by_topic on findings (source, subject, aspect, start);
create index findings_by_object on findings (object) where object is not null;
-- Only `object` may change, when two objects turn out to be one.
create trigger findings_are_never_edited
before update of source, start, "end", subject, aspect, claim, confidence, method, limits, by_model, revision on findings
begin
    select raise(abort, 'Evidence is never edited');
end;

-- What the user asked Argus to remember.
create table notes (
    id integer primary key autoincrement,
    time real not null,
    text text not null,
    words text not null
);
