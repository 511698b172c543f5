-- An indexed file and how far its job has come. Each mark moves in the transaction that stores the work it stands for.
create table files (
    source text primary key references sources on delete cascade,
    fingerprint text not null unique,
    duration real not null,
    chunks_done integer not null default 0,
    -- The moment from which the next chunk's observations count.
    handover real not null,
    -- Seconds into the file.
    heard real not null default 0,
    finished integer not null default 0
);

-- The chapters that a file or its site gave.
create table chapters (
    source text not null references sources on delete cascade,
    start real not null,
    title text not null,
    primary key (source, start)
) without rowid;

-- The stretches of a file in which a change would have been noticed.
create table examined (
    source text not null references sources on delete cascade,
    start real not null,
    stop real not null
);
create index examined_by_time on examined (source, start);

-- Frames that stand for their part of a file. Only some keep a picture; the file itself has the rest.
create table samples (
    source text not null references sources on delete cascade,
    time real not null,
    reason text not null,
    picture integer references pictures on delete set null,
    primary key (source, time)
) without rowid;
create index samples_by_picture on samples (picture) where picture is not null;

create table passages (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    start real not null,
    stop real not null,
    kind text not null,
    text text not null,
    method text not null,
    -- A JSON array of when each word begins, in seconds from `start`.
    word_times text not null,
    -- Its meaning, as float32 of unit length.
    vector blob
);
create index passages_by_time on passages (source, start);

create virtual table passage_words using fts5 (words, tokenize = 'porter unicode61 remove_diacritics 2');
create trigger passage_words_follow after delete on passages begin
    delete from passage_words where rowid = old.id;
end;
