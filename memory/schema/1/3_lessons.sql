-- A thing that the user has named. With no classifier, only what it is not has been said so far.
create table lessons (
    id integer primary key autoincrement,
    name text not null,
    classifier blob
);

-- Every name of a lesson, its own included. `folded` is the name without letter case.
create table names (
    folded text primary key,
    name text not null,
    lesson integer not null references lessons on delete cascade
);
create index names_by_lesson on names (lesson);

-- What a classifier is trained on: float32 rows, with the PNG cut-out that they were rendered from, if any.
create table examples (
    id integer primary key,
    lesson integer not null references lessons on delete cascade,
    is_it integer not null,
    vectors blob not null,
    cutout blob
);
create index examples_by_lesson on examples (lesson);

-- The objects that could be a lesson's thing, in log-odds. `verdict` is the user's own yes or no.
create table matches (
    lesson integer not null references lessons on delete cascade,
    object integer not null references objects on delete cascade,
    score real not null,
    verdict integer,
    primary key (lesson, object)
) without rowid;
create index matches_by_object on matches (object);
