-- Change counters, by which a process detects another's writes without rereading the tables.
create table revisions (topic text primary key, revision integer not null default 0) without rowid;
insert into revisions (topic) values ('erasures'), ('things'), ('watches');

create trigger watch_insert_revision after insert on watches
begin update revisions set revision = revision + 1 where topic = 'watches'; end;
create trigger watch_delete_revision after delete on watches
begin update revisions set revision = revision + 1 where topic = 'watches'; end;
create trigger name_insert_revision after insert on names
begin update revisions set revision = revision + 1 where topic = 'things'; end;
create trigger name_delete_revision after delete on names
begin update revisions set revision = revision + 1 where topic = 'things'; end;
create trigger classifier_update_revision after update of classifier on lessons
begin update revisions set revision = revision + 1 where topic = 'things'; end;
create trigger object_update_revision after update of name, label on objects
when new.name is not old.name or new.label != old.label
begin update revisions set revision = revision + 1 where topic = 'things'; end;

-- Erasures that were requested and have not completed. A null `source` selects the notes.
create table pending_erasures (
    id integer primary key autoincrement,
    source text,
    start real not null,
    stop real not null,
    removes_source integer not null
);

-- Paused cameras that the settings file does not list. There is no foreign key: erasing a source must not resume it.
create table paused_cameras (name text primary key) without rowid;

-- The rows that an object's last merge changed, as JSON. Every erasure empties this table.
create table merge_snapshots (
    object integer primary key references objects on delete cascade,
    other integer not null,
    snapshot text not null
);
create trigger lesson_rename_expires_snapshots after update of name on lessons begin delete from merge_snapshots; end;
create trigger lesson_delete_expires_snapshots after delete on lessons begin delete from merge_snapshots; end;

-- The `words` columns of notes and findings hold their searchable text, which FTS5 indexes with stemming.
update notes set words = text;
create virtual table note_words using fts5 (
    words, content = notes, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
insert into note_words (note_words) values ('rebuild');
create trigger note_words_insert after insert on notes
begin insert into note_words (rowid, words) values (new.id, new.words); end;
create trigger note_words_delete after delete on notes
begin insert into note_words (note_words, rowid, words) values ('delete', old.id, old.words); end;

update findings set words = subject || ' ' || aspect || ' ' || claim;
create virtual table finding_words using fts5 (
    words, content = findings, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
);
insert into finding_words (finding_words) values ('rebuild');
create trigger finding_words_insert after insert on findings
begin insert into finding_words (rowid, words) values (new.id, new.words); end;
create trigger finding_words_delete after delete on findings
begin insert into finding_words (finding_words, rowid, words) values ('delete', old.id, old.words); end;
