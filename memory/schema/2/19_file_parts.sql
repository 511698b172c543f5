-- Where a file's start time came from: `argument`, `metadata`, `name` or `mtime`. Null for files of format 1.
alter table files add column start_origin text;
-- For a file with a timestamp in its name: that timestamp, and the pattern that the same camera's other files match.
alter table files add column name_time real;
alter table files add column series text;

-- The files that continue a recording after its first file. `files.duration` includes them.
create table file_parts (
    source text not null references sources on delete cascade,
    -- Seconds into the recording.
    start_offset real not null,
    -- Absolute, or relative to the data directory if Argus stores the file.
    location text not null,
    fingerprint text not null unique,
    primary key (source, start_offset)
);
