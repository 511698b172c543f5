-- The degrees anticlockwise by which a source's pictures are rotated from `since` on, in addition to their metadata.
create table rotations (
    source text not null references sources on delete cascade,
    since real not null,
    degrees integer not null,
    primary key (source, since)
);
