-- A code for the evidence that weighed most in the decision behind an event.
alter table events add column reason text;

-- The detector's label, where `label` came from the open-vocabulary models. Data association compares this one.
alter table objects add column detector_label text;

-- The SigLIP embedding of one crop of each object, as int8. `normalizer` is the log of the summed exponentials of its
-- logits for the household vocabulary, against which any phrase is scored.
create table look_embeddings (
    id integer primary key autoincrement,
    look integer not null unique references looks on delete cascade,
    embedding blob not null,
    normalizer real not null
);

-- OWL-ViT's regions of one frame: float16 rows of a box and its embedding. `is_inventory` marks the scan of a new view.
create table scans (
    id integer primary key autoincrement,
    source text not null references sources on delete cascade,
    time real not null,
    is_inventory integer not null,
    jpeg blob not null,
    region_count integer not null,
    regions blob not null
);
create index scans_by_time on scans (source, time);
