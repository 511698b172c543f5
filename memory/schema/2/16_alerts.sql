-- `condition` is event, absence, duration or brief. `value` is a value of the state region that `what` names.
alter table watches add column condition text not null default 'event';
alter table watches add column value text;
alter table watches add column duration_s real;
-- Digits from 0 for Monday, and minutes after local midnight.
alter table watches add column weekdays text not null default '0123456';
alter table watches add column start_minute integer;
alter table watches add column end_minute integer;
alter table watches add column expires real;
-- Whether `what` is a description that is matched by appearance.
alter table watches add column is_described integer not null default 0;
-- The id of the last event, and the last deadline, that the rule has been evaluated for.
alter table watches add column evaluated_event integer not null default 0;
alter table watches add column evaluated_until real not null default 0;
update watches set evaluated_event = (select coalesce(max(id), 0) from events);

-- The inbox. `text` describes the range from `start` to `time`. `rule` is no foreign key: an alert outlives its rule.
create table alerts (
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
create index alerts_by_source on alerts (source, start);
create index alerts_by_event on alerts (event) where event is not null;
create index alerts_by_picture on alerts (picture) where picture is not null;
create index alerts_unread on alerts (id) where not read;

-- A merge reassigns the events of an object before deleting it, so this affects only an object that is erased.
create trigger erase_alerts_of_object before delete on objects begin
    delete from alerts where event in (select id from events where object = old.id);
end;

-- The outbox: one row for each channel that has not yet accepted an alert.
create table alert_deliveries (
    alert integer not null references alerts on delete cascade,
    channel text not null,
    not_before real not null,
    primary key (alert, channel)
) without rowid;
