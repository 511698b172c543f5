-- The basis of every stored descriptor, example and classifier. It is copied from the model cache on first use, since
-- a cache that is built on another CPU can have other axes.
create table whitening_axes (id integer primary key check (id = 1), axes blob not null);
