create table orders (
  id uuid primary key,
  cents integer not null default 1999,
  status text not null default 'new',
  charge text
);
