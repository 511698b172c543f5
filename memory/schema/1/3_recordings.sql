-- A stretch of a camera's video: a segment that Argus wrote, or a file of the user's that was played as a camera.
-- The row is written before its segment and deleted after it, so no file is ever unaccounted for.
create table recordings (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    start real not null,
    -- Null while it is being written, when `bytes` is the room set aside for it.
    end real,
    bytes integer not null,
    -- The user's file. Null for a segment, which is named by its id.
    path text,
    -- Set once an event is known to lie near it, so that trimming does not look again.
    eventful integer not null default 0
);
create index recordings_by_time on recordings (source, start);
create index recordings_by_worth on recordings (eventful, start) where path is null and end is not null;
create index recordings_open on recordings (source) where end is null;

-- What was recorded and has since been trimmed or forgotten. Neighbours are joined.
create table deletions (
    source text not null references sources on delete cascade,
    start real not null,
    end real not null,
    primary key (source, start)
) without rowid;

-- Running totals, so that the cap is checked without reading a year of rows.
create table usage (video integer not null, pictures integer not null);
insert into usage values (0, 0);

create trigger recording_added after insert on recordings
begin update usage set video = video + new.bytes; end;
create trigger recording_resized after update of bytes on recordings
begin update usage set video = video + new.bytes - old.bytes; end;
create trigger recording_deleted after delete on recordings
begin update usage set video = video - old.bytes; end;

create trigger picture_added after insert on pictures
begin update usage set pictures = pictures + length(new.jpeg); end;
create trigger picture_deleted after delete on pictures
begin update usage set pictures = pictures - length(old.jpeg); end;

create trigger look_added after insert on looks
begin update usage set pictures = pictures + length(new.crop); end;
create trigger look_deleted after delete on looks
begin update usage set pictures = pictures - length(old.crop); end;
