create table grants (id integer primary key, title text);
