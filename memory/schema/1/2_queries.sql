-- A copy of the object's label, kept by the triggers below, so that the events of "any cup" can be indexed.
alter table events add column object_label text;

create trigger label_new_event after insert on events when new.object is not null and new.object_label is null begin
    update events set object_label = (select label from objects where id = new.object) where id = new.id;
end;
create trigger label_reassigned_event after update of object on events begin
    update events set object_label = (select label from objects where id = new.object) where id = new.id;
end;
create trigger label_events_again after update of label on objects when new.label != old.label begin
    update events set object_label = new.label where object = new.id;
end;

-- Any mix of filters is a few short, ordered runs of one of these, however rare the mix.
create index events_by_facet on events (coalesce(zone, ''), source, kind, time);
create index events_by_label on events (object_label, kind, source, time, zone) where object_label is not null;
create index events_by_deed on events (object, kind, time);
create index events_of_sources on events (source, time) where object is null;

-- Which objects were about at a past moment is settled without reading their rows.
create index objects_by_life on objects (label, changed, first_seen);
create index objects_present on objects (label, changed) where state != 'gone';

-- The times that the user had erased. They count as unwatched, or they would pass for times when nothing changed.
create table forgotten (
    source text not null references sources on delete cascade,
    start real not null,
    stop real not null,
    primary key (source, stop, start)
) without rowid;
