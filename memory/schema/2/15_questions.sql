-- The camera whose dated footage a file is.
create table source_cameras (
    source text primary key references sources on delete cascade,
    camera text not null
);

-- The zones from which the `zone` columns of a source's events and objects were computed.
create table applied_zones (
    source text primary key references sources on delete cascade,
    -- A SHA-256 digest of the names and polygons.
    digest text not null,
    -- Events up to this time still have to be updated. Null when all are.
    pending_until real
);
