BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'argus','1/1_log','2027-01-10 01:54:20.322194+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'argus','1/2_queries','2027-01-10 01:54:20.333162+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'argus','1/3_lessons','2027-01-10 01:54:20.340811+00:00');
INSERT INTO "_sqlite_migrations" VALUES(4,'argus','1/3_recordings','2027-01-10 01:54:20.351115+00:00');
INSERT INTO "_sqlite_migrations" VALUES(5,'argus','1/6_findings','2027-01-10 01:54:20.359855+00:00');
INSERT INTO "_sqlite_migrations" VALUES(6,'argus','1/7_videos','2027-01-10 01:54:20.378884+00:00');
INSERT INTO "_sqlite_migrations" VALUES(7,'argus','1/8_watches','2027-01-10 01:54:20.385394+00:00');
INSERT INTO "_sqlite_migrations" VALUES(8,'argus','1','2027-01-10 01:54:20.386388+00:00');
INSERT INTO "_sqlite_migrations" VALUES(9,'argus','2/12_search','2027-01-10 01:54:20.395403+00:00');
INSERT INTO "_sqlite_migrations" VALUES(10,'argus','2/13_rotations','2027-01-10 01:54:20.401471+00:00');
INSERT INTO "_sqlite_migrations" VALUES(11,'argus','2/15_questions','2027-01-10 01:54:20.403798+00:00');
INSERT INTO "_sqlite_migrations" VALUES(12,'argus','2/16_alerts','2027-01-10 01:54:20.432739+00:00');
INSERT INTO "_sqlite_migrations" VALUES(13,'argus','2/16_states','2027-01-10 01:54:20.442860+00:00');
INSERT INTO "_sqlite_migrations" VALUES(14,'argus','2/17_data_safety','2027-01-10 01:54:20.458888+00:00');
INSERT INTO "_sqlite_migrations" VALUES(15,'argus','2/19_file_parts','2027-01-10 01:54:20.481709+00:00');
INSERT INTO "_sqlite_migrations" VALUES(16,'argus','2/19_whitening_axes','2027-01-10 01:54:20.483790+00:00');
INSERT INTO "_sqlite_migrations" VALUES(17,'argus','2','2027-01-10 01:54:20.489186+00:00');
CREATE TABLE alert_deliveries (
    alert integer not null references alerts on delete cascade,
    channel text not null,
    not_before real not null,
    primary key (alert, channel)
) without rowid;
INSERT INTO "alert_deliveries" VALUES(1,'webhook',0.0);
INSERT INTO "alert_deliveries" VALUES(2,'webhook',0.0);
CREATE TABLE alerts (
    id integer primary key autoincrement,
    start real not null,
    time real not null,
    source text references sources on delete cascade,
    text text not null,
    rule integer,
    rule_text text not null,
    event integer references events on delete set null,
    picture integer references pictures on delete set null,
    ignores_quiet_hours integer not null,
    read integer not null default 0
);
INSERT INTO "alerts" VALUES(1,1772452810.0,1772452810.0,'hall','zeppelin',NULL,'',NULL,NULL,0,0);
INSERT INTO "alerts" VALUES(2,1772452900.0,1772452900.0,'hall','quokka',NULL,'',NULL,NULL,0,0);
CREATE TABLE applied_zones (
    source text primary key references sources on delete cascade,
    -- A SHA-256 digest of the names and polygons.
    digest text not null,
    -- Events up to this time still have to be updated. Null when all are.
    pending_until real
);
INSERT INTO "applied_zones" VALUES('talk','',NULL);
CREATE TABLE chapters (
    source text not null references sources on delete cascade,
    start real not null,
    title text not null,
    primary key (source, start)
) without rowid;
INSERT INTO "chapters" VALUES('talk',1772452810.0,'zeppelin');
INSERT INTO "chapters" VALUES('talk',1772452900.0,'quokka');
CREATE TABLE covers (
    source text not null references sources on delete cascade,
    time real not null,
    cells blob not null,
    primary key (source, time)
) without rowid;
INSERT INTO "covers" VALUES('hall',1772452810.0,X'7801FBFF7F14E00B0100F7FF1EF0');
INSERT INTO "covers" VALUES('hall',1772452900.0,X'780163601805F842000001200001');
CREATE TABLE deletions (
    source text not null references sources on delete cascade,
    start real not null,
    end real not null,
    primary key (source, start)
) without rowid;
INSERT INTO "deletions" VALUES('hall',1772452740.0,1772452800.0);
CREATE TABLE events (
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
, object_label text, reason text, region integer references state_regions on delete cascade, state_value text);
INSERT INTO "events" VALUES(1,1772452801.0,'hall','offline',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(2,1772452802.0,'hall','online',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(3,1772452803.0,'hall','appeared',1,'left',0.12,0.47,0.18,0.53,0.9,NULL,NULL,NULL,0,NULL,'object',NULL,NULL,NULL);
INSERT INTO "events" VALUES(4,1772452810.0,'hall','moved',1,'center',0.47,0.47,0.53,0.53,0.9,'left',NULL,NULL,0,1,'object',NULL,NULL,NULL);
INSERT INTO "events" VALUES(5,1772452810.0,'hall','appeared',2,'center',0.4,0.1,0.6,0.9,0.9,NULL,NULL,NULL,0,NULL,'person',NULL,NULL,NULL);
INSERT INTO "events" VALUES(6,1772452811.0,'hall','disappeared',2,'center',0.4,0.1,0.6,0.9,0.9,NULL,NULL,NULL,0,NULL,'person',NULL,NULL,NULL);
INSERT INTO "events" VALUES(7,1772452900.0,'hall','moved',1,'right',0.82,0.47,0.88,0.53,0.9,'center',NULL,NULL,0,3,'object',NULL,NULL,NULL);
INSERT INTO "events" VALUES(8,1772452900.0,'hall','appeared',3,'center',0.4,0.1,0.6,0.9,0.9,NULL,NULL,NULL,0,NULL,'person',NULL,NULL,NULL);
INSERT INTO "events" VALUES(9,1772452901.0,'hall','disappeared',3,'center',0.4,0.1,0.6,0.9,0.9,NULL,NULL,NULL,0,NULL,'person',NULL,NULL,NULL);
CREATE TABLE examined (
    source text not null references sources on delete cascade,
    start real not null,
    stop real not null
);
INSERT INTO "examined" VALUES('talk',1772452800.0,1772453000.0);
CREATE TABLE examples (
    id integer primary key,
    lesson integer not null references lessons on delete cascade,
    is_it integer not null,
    vectors blob not null,
    cutout blob
);
INSERT INTO "examples" VALUES(1,1,1,X'0000803F0000803F0000803F0000803F',NULL);
CREATE TABLE file_parts (
    source text not null references sources on delete cascade,
    -- Seconds into the recording.
    start_offset real not null,
    -- Absolute, or relative to the data directory if Argus stores the file.
    location text not null,
    fingerprint text not null unique,
    primary key (source, start_offset)
);
INSERT INTO "file_parts" VALUES('talk',150.0,'talk-2.mp4','fingerprint-2');
CREATE TABLE files (
    source text primary key references sources on delete cascade,
    fingerprint text not null unique,
    duration real not null,
    chunks_done integer not null default 0,
    -- The moment from which the next chunk's observations count.
    handover real not null,
    -- Seconds into the file.
    heard real not null default 0,
    finished integer not null default 0
, start_origin text, name_time real, series text);
INSERT INTO "files" VALUES('talk','fingerprint',200.0,0,1772452800.0,0.0,0,'argument',NULL,NULL);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','finding_words','finding_words',0,'CREATE VIRTUAL TABLE finding_words using fts5 (
    words, content = findings, content_rowid = id, tokenize = ''porter unicode61 remove_diacritics 2''
)');
CREATE TABLE 'finding_words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "finding_words_config" VALUES('version',4);
CREATE TABLE 'finding_words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "finding_words_data" VALUES(1,X'0206');
INSERT INTO "finding_words_data" VALUES(10,X'000000000102020002010101020101');
INSERT INTO "finding_words_data" VALUES(137438953473,X'0000002406306C6162656C01020201047465787401020301087A657070656C696E010204040A09');
INSERT INTO "finding_words_data" VALUES(274877906945,X'0000002206306C6162656C020202010671756F6B6B61020204010474657874020203040A0B');
CREATE TABLE 'finding_words_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "finding_words_docsize" VALUES(1,X'03');
INSERT INTO "finding_words_docsize" VALUES(2,X'03');
CREATE TABLE 'finding_words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "finding_words_idx" VALUES(1,X'',2);
INSERT INTO "finding_words_idx" VALUES(2,X'',2);
CREATE TABLE findings (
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
INSERT INTO "findings" VALUES(1,'hall',1772452810.0,1772452811.0,'label','text','zeppelin',0.9,'ocr','none',0,NULL,1,'label text zeppelin');
INSERT INTO "findings" VALUES(2,'hall',1772452900.0,1772452901.0,'label','text','quokka',0.9,'ocr','none',0,NULL,1,'label text quokka');
CREATE TABLE forgotten (
    source text not null references sources on delete cascade,
    start real not null,
    stop real not null,
    primary key (source, stop, start)
) without rowid;
INSERT INTO "forgotten" VALUES('hall',1772452801.0,1772452802.0);
CREATE TABLE lessons (
    id integer primary key autoincrement,
    name text not null,
    classifier blob
);
INSERT INTO "lessons" VALUES(1,'keys',X'00');
CREATE TABLE look_embeddings (
    id integer primary key autoincrement,
    look integer not null unique references looks on delete cascade,
    embedding blob not null,
    normalizer real not null
);
INSERT INTO "look_embeddings" VALUES(1,1,X'5A5A5A5A',0.0);
INSERT INTO "look_embeddings" VALUES(2,2,X'5A5A5A5A',0.0);
CREATE TABLE looks (
    id integer primary key autoincrement,
    object integer not null references objects on delete cascade,
    time real not null,
    embedding blob not null,
    colours blob not null,
    crop blob not null
);
INSERT INTO "looks" VALUES(1,1,1772452810.0,X'0000803F0000803F0000803F0000803F',X'0000803F0000803F0000803F0000803F',X'7A657070656C696E');
INSERT INTO "looks" VALUES(2,1,1772452900.0,X'0000803F0000803F0000803F0000803F',X'0000803F0000803F0000803F0000803F',X'71756F6B6B61');
CREATE TABLE matches (
    lesson integer not null references lessons on delete cascade,
    object integer not null references objects on delete cascade,
    score real not null,
    verdict integer,
    primary key (lesson, object)
) without rowid;
INSERT INTO "matches" VALUES(1,1,2.0,1);
CREATE TABLE merge_snapshots (
    object integer primary key references objects on delete cascade,
    other integer not null,
    snapshot text not null
);
INSERT INTO "merge_snapshots" VALUES(1,0,'{}');
CREATE TABLE names (
    folded text primary key,
    name text not null,
    lesson integer not null references lessons on delete cascade
);
INSERT INTO "names" VALUES('keys','keys',1);
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','note_words','note_words',0,'CREATE VIRTUAL TABLE note_words using fts5 (
    words, content = notes, content_rowid = id, tokenize = ''porter unicode61 remove_diacritics 2''
)');
CREATE TABLE 'note_words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "note_words_config" VALUES('version',4);
CREATE TABLE 'note_words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "note_words_data" VALUES(1,X'0202');
INSERT INTO "note_words_data" VALUES(10,X'000000000102020002010101020101');
INSERT INTO "note_words_data" VALUES(137438953473,X'0000001109307A657070656C696E01020204');
INSERT INTO "note_words_data" VALUES(274877906945,X'0000000F073071756F6B6B6102020204');
CREATE TABLE 'note_words_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "note_words_docsize" VALUES(1,X'01');
INSERT INTO "note_words_docsize" VALUES(2,X'01');
CREATE TABLE 'note_words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "note_words_idx" VALUES(1,X'',2);
INSERT INTO "note_words_idx" VALUES(2,X'',2);
CREATE TABLE notes (
    id integer primary key autoincrement,
    time real not null,
    text text not null,
    words text not null
);
INSERT INTO "notes" VALUES(1,1772452810.0,'zeppelin','zeppelin');
INSERT INTO "notes" VALUES(2,1772452900.0,'quokka','quokka');
CREATE TABLE objects (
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
, detector_label text);
INSERT INTO "objects" VALUES(1,'object','keys',0,0.9,1772452803.0,'visible','hall','right',0.82,0.47,0.88,0.53,1772452900.0,1772452900.0,NULL,NULL);
INSERT INTO "objects" VALUES(2,'person',NULL,0,0.9,1772452810.0,'gone','hall','center',0.4,0.1,0.6,0.9,1772452811.0,1772452811.0,NULL,NULL);
INSERT INTO "objects" VALUES(3,'person',NULL,0,0.9,1772452900.0,'gone','hall','center',0.4,0.1,0.6,0.9,1772452901.0,1772452901.0,NULL,NULL);
INSERT INTO sqlite_master(type,name,tbl_name,rootpage,sql)VALUES('table','passage_words','passage_words',0,'CREATE VIRTUAL TABLE passage_words using fts5 (words, tokenize = ''porter unicode61 remove_diacritics 2'')');
CREATE TABLE 'passage_words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "passage_words_config" VALUES('version',4);
CREATE TABLE 'passage_words_content'(id INTEGER PRIMARY KEY, c0);
INSERT INTO "passage_words_content" VALUES(1,'zeppelin');
INSERT INTO "passage_words_content" VALUES(2,'quokka');
CREATE TABLE 'passage_words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "passage_words_data" VALUES(1,X'0202');
INSERT INTO "passage_words_data" VALUES(10,X'000000000102020002010101020101');
INSERT INTO "passage_words_data" VALUES(137438953473,X'0000001109307A657070656C696E01020204');
INSERT INTO "passage_words_data" VALUES(274877906945,X'0000000F073071756F6B6B6102020204');
CREATE TABLE 'passage_words_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "passage_words_docsize" VALUES(1,X'01');
INSERT INTO "passage_words_docsize" VALUES(2,X'01');
CREATE TABLE 'passage_words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "passage_words_idx" VALUES(1,X'',2);
INSERT INTO "passage_words_idx" VALUES(2,X'',2);
CREATE TABLE passages (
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
INSERT INTO "passages" VALUES(1,'talk',1772452810.0,1772452812.0,'speech','zeppelin','captions','[0.0]',NULL);
INSERT INTO "passages" VALUES(2,'talk',1772452900.0,1772452902.0,'speech','quokka','captions','[0.0]',NULL);
CREATE TABLE paused_cameras (name text primary key) without rowid;
INSERT INTO "paused_cameras" VALUES('yard');
CREATE TABLE pending_erasures (
    id integer primary key autoincrement,
    source text,
    start real not null,
    stop real not null,
    removes_source integer not null
);
INSERT INTO "pending_erasures" VALUES(1,NULL,0.0,1.0,0);
CREATE TABLE pictures (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    time real not null,
    jpeg blob not null
);
INSERT INTO "pictures" VALUES(1,'hall',1772452810.0,X'7A657070656C696E');
INSERT INTO "pictures" VALUES(2,'talk',1772452810.0,X'7A657070656C696E');
INSERT INTO "pictures" VALUES(3,'hall',1772452900.0,X'71756F6B6B61');
INSERT INTO "pictures" VALUES(4,'talk',1772452900.0,X'71756F6B6B61');
CREATE TABLE recordings (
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
INSERT INTO "recordings" VALUES(1,'hall',1772452810.0,1772452814.0,0,NULL,0);
INSERT INTO "recordings" VALUES(2,'hall',1772452900.0,1772452904.0,0,NULL,0);
CREATE TABLE revisions (topic text primary key, revision integer not null default 0) without rowid;
INSERT INTO "revisions" VALUES('erasures',0);
INSERT INTO "revisions" VALUES('things',3);
INSERT INTO "revisions" VALUES('watches',1);
CREATE TABLE rotations (
    source text not null references sources on delete cascade,
    since real not null,
    degrees integer not null,
    primary key (source, since)
);
INSERT INTO "rotations" VALUES('hall',0.0,90);
CREATE TABLE samples (
    source text not null references sources on delete cascade,
    time real not null,
    reason text not null,
    picture integer references pictures on delete set null,
    primary key (source, time)
) without rowid;
INSERT INTO "samples" VALUES('talk',1772452810.0,'anchor',2);
INSERT INTO "samples" VALUES('talk',1772452900.0,'anchor',4);
CREATE TABLE scans (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    time real not null,
    is_inventory integer not null,
    jpeg blob not null,
    region_count integer not null,
    regions blob not null
);
INSERT INTO "scans" VALUES(1,'hall',1772452810.0,0,X'7A657070656C696E',1,X'003C003C003C003C003C003C003C003C');
INSERT INTO "scans" VALUES(2,'hall',1772452900.0,0,X'71756F6B6B61',1,X'003C003C003C003C003C003C003C003C');
CREATE TABLE source_cameras (
    source text primary key references sources on delete cascade,
    camera text not null
);
INSERT INTO "source_cameras" VALUES('talk','porch');
CREATE TABLE sources (
    name text primary key,
    live integer not null,
    location text not null,
    started real not null,
    watched_until real not null
);
INSERT INTO "sources" VALUES('hall',1,'hall',1772452800.0,1772539200.0);
INSERT INTO "sources" VALUES('talk',0,'talk.mp4',1772452800.0,1772452800.0);
CREATE TABLE state_examples (
    id integer primary key autoincrement,
    region integer not null references state_regions on delete cascade,
    value text not null,
    time real not null,
    features blob not null
);
INSERT INTO "state_examples" VALUES(1,1,'open',1772452800.0,X'');
CREATE TABLE state_readings (
    region integer not null references state_regions on delete cascade,
    time real not null,
    value text,
    primary key (region, time)
) without rowid;
INSERT INTO "state_readings" VALUES(1,1772452803.0,'open');
INSERT INTO "state_readings" VALUES(1,1772452804.0,NULL);
CREATE TABLE state_regions (
    id integer primary key autoincrement,
    name text not null unique collate nocase,
    source text not null references sources on delete cascade,
    x1 real not null, y1 real not null, x2 real not null, y2 real not null,
    -- The recording before this time has not been classified with the current examples. Null when all of it has.
    backfill_cursor real
);
INSERT INTO "state_regions" VALUES(1,'door','hall',0.12,0.47,0.18,0.53,NULL);
CREATE TABLE usage (video integer not null, pictures integer not null);
INSERT INTO "usage" VALUES(0,42);
CREATE TABLE views (
    source text primary key references sources on delete cascade,
    opened real not null,
    picture blob not null,
    time real not null,
    width integer not null,
    height integer not null,
    backdrop blob not null
);
INSERT INTO "views" VALUES('hall',1772452810.0,X'7A657070656C696E',1772452900.0,640,360,X'71756F6B6B61');
CREATE TABLE watches (
    id integer primary key autoincrement,
    what text not null,
    kinds text not null,
    zone text,
    source text,
    once integer not null,
    created real not null,
    after integer not null,
    fired real
, condition text not null default 'event', value text, duration_s real, weekdays text not null default '0123456', start_minute integer, end_minute integer, expires real, is_described integer not null default 0, evaluated_event integer not null default 0, evaluated_until real not null default 0);
INSERT INTO "watches" VALUES(1,'keys','moved',NULL,NULL,0,1772452800.0,0,NULL,'event',NULL,NULL,'0123456',NULL,NULL,NULL,0,0,0.0);
CREATE TABLE whitening_axes (id integer primary key check (id = 1), axes blob not null);
INSERT INTO "whitening_axes" VALUES(1,X'61786573');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX pictures_by_time on pictures (source, time);
CREATE INDEX objects_by_label on objects (label, changed);
CREATE INDEX objects_by_name on objects (name, changed) where name is not null;
CREATE INDEX objects_by_state on objects (source, state, changed);
CREATE INDEX objects_by_change on objects (changed);
CREATE INDEX events_by_time on events (time);
CREATE INDEX events_by_object on events (object, time);
CREATE INDEX events_by_source on events (source, time);
CREATE INDEX events_by_kind on events (kind, time);
CREATE INDEX events_by_picture on events (picture) where picture is not null;
CREATE INDEX events_by_inside on events (inside) where inside is not null;
CREATE INDEX looks_by_object on looks (object, time);
CREATE TRIGGER label_new_event after insert on events when new.object is not null and new.object_label is null begin
    update events set object_label = (select label from objects where id = new.object) where id = new.id;
end;
CREATE TRIGGER label_reassigned_event after update of object on events begin
    update events set object_label = (select label from objects where id = new.object) where id = new.id;
end;
CREATE TRIGGER label_events_again after update of label on objects when new.label != old.label begin
    update events set object_label = new.label where object = new.id;
end;
CREATE INDEX events_by_facet on events (coalesce(zone, ''), source, kind, time);
CREATE INDEX events_by_label on events (object_label, kind, source, time, zone) where object_label is not null;
CREATE INDEX events_by_deed on events (object, kind, time);
CREATE INDEX events_of_sources on events (source, time) where object is null;
CREATE INDEX objects_by_life on objects (label, changed, first_seen);
CREATE INDEX objects_present on objects (label, changed) where state != 'gone';
CREATE INDEX names_by_lesson on names (lesson);
CREATE INDEX examples_by_lesson on examples (lesson);
CREATE INDEX matches_by_object on matches (object);
CREATE INDEX recordings_by_time on recordings (source, start);
CREATE INDEX recordings_by_worth on recordings (eventful, start) where path is null and end is not null;
CREATE INDEX recordings_open on recordings (source) where end is null;
CREATE TRIGGER recording_added after insert on recordings
begin update usage set video = video + new.bytes; end;
CREATE TRIGGER recording_resized after update of bytes on recordings
begin update usage set video = video + new.bytes - old.bytes; end;
CREATE TRIGGER recording_deleted after delete on recordings
begin update usage set video = video - old.bytes; end;
CREATE TRIGGER picture_added after insert on pictures
begin update usage set pictures = pictures + length(new.jpeg); end;
CREATE TRIGGER picture_deleted after delete on pictures
begin update usage set pictures = pictures - length(old.jpeg); end;
CREATE TRIGGER look_added after insert on looks
begin update usage set pictures = pictures + length(new.crop); end;
CREATE TRIGGER look_deleted after delete on looks
begin update usage set pictures = pictures - length(old.crop); end;
CREATE INDEX findings_by_time on findings (source, start);
CREATE INDEX findings_by_topic on findings (source, subject, aspect, start);
CREATE INDEX findings_by_object on findings (object) where object is not null;
CREATE TRIGGER findings_are_never_edited
before update of source, start, "end", subject, aspect, claim, confidence, method, limits, by_model, revision on findings
begin
    select raise(abort, 'Evidence is never edited');
end;
CREATE INDEX examined_by_time on examined (source, start);
CREATE INDEX samples_by_picture on samples (picture) where picture is not null;
CREATE INDEX passages_by_time on passages (source, start);
CREATE TRIGGER passage_words_follow after delete on passages begin
    delete from passage_words where rowid = old.id;
end;
CREATE INDEX scans_by_time on scans (source, time);
CREATE INDEX alerts_by_source on alerts (source, start);
CREATE INDEX alerts_by_event on alerts (event) where event is not null;
CREATE INDEX alerts_by_picture on alerts (picture) where picture is not null;
CREATE INDEX alerts_unread on alerts (id) where not read;
CREATE TRIGGER erase_alerts_of_object before delete on objects begin
    delete from alerts where event in (select id from events where object = old.id);
end;
CREATE INDEX events_by_region on events (region, time) where region is not null;
CREATE TRIGGER watch_insert_revision after insert on watches
begin update revisions set revision = revision + 1 where topic = 'watches'; end;
CREATE TRIGGER watch_delete_revision after delete on watches
begin update revisions set revision = revision + 1 where topic = 'watches'; end;
CREATE TRIGGER name_insert_revision after insert on names
begin update revisions set revision = revision + 1 where topic = 'things'; end;
CREATE TRIGGER name_delete_revision after delete on names
begin update revisions set revision = revision + 1 where topic = 'things'; end;
CREATE TRIGGER classifier_update_revision after update of classifier on lessons
begin update revisions set revision = revision + 1 where topic = 'things'; end;
CREATE TRIGGER object_update_revision after update of name, label on objects
when new.name is not old.name or new.label != old.label
begin update revisions set revision = revision + 1 where topic = 'things'; end;
CREATE TRIGGER lesson_rename_expires_snapshots after update of name on lessons begin delete from merge_snapshots; end;
CREATE TRIGGER lesson_delete_expires_snapshots after delete on lessons begin delete from merge_snapshots; end;
CREATE TRIGGER note_words_insert after insert on notes
begin insert into note_words (rowid, words) values (new.id, new.words); end;
CREATE TRIGGER note_words_delete after delete on notes
begin insert into note_words (note_words, rowid, words) values ('delete', old.id, old.words); end;
CREATE TRIGGER finding_words_insert after insert on findings
begin insert into finding_words (rowid, words) values (new.id, new.words); end;
CREATE TRIGGER finding_words_delete after delete on findings
begin insert into finding_words (finding_words, rowid, words) values ('delete', old.id, old.words); end;
PRAGMA writable_schema=OFF;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('lessons',1);
INSERT INTO "sqlite_sequence" VALUES('watches',1);
INSERT INTO "sqlite_sequence" VALUES('state_regions',1);
INSERT INTO "sqlite_sequence" VALUES('state_examples',1);
INSERT INTO "sqlite_sequence" VALUES('events',9);
INSERT INTO "sqlite_sequence" VALUES('objects',3);
INSERT INTO "sqlite_sequence" VALUES('pictures',4);
INSERT INTO "sqlite_sequence" VALUES('alerts',2);
INSERT INTO "sqlite_sequence" VALUES('looks',2);
INSERT INTO "sqlite_sequence" VALUES('look_embeddings',2);
INSERT INTO "sqlite_sequence" VALUES('scans',2);
INSERT INTO "sqlite_sequence" VALUES('recordings',2);
INSERT INTO "sqlite_sequence" VALUES('findings',2);
INSERT INTO "sqlite_sequence" VALUES('notes',2);
INSERT INTO "sqlite_sequence" VALUES('passages',2);
INSERT INTO "sqlite_sequence" VALUES('pending_erasures',1);
COMMIT;
