-- A night commits batch by batch, and goes on where it stopped.

create table unfinished_night (
    only_row boolean primary key default true check (only_row),
    day date not null,
    rules_digest text not null,
    imports bigint[] not null  -- Those that it dates. Readers' clocks leave them out until it ends.
);

create table night_work (
    stage text not null,
    number integer,  -- Null until the stage begins, and its items are put into batches.
    items json not null,
    unique (stage, number)
);
alter table night_work alter items set storage external;  -- Not worth compressing.

create table queued_events (  -- Accepted while a run had the ledger.
    id bigint generated always as identity primary key,
    kind text not null,
    layout text not null,
    fields text[] not null,
    warnings text[] not null,
    record jsonb not null,
    digest text not null,
    earlier_twins integer not null
);

create index on changes (made_in);  -- An event finds its own among the millions that wait for a night.
alter table invoice_names add issued_on date;  -- Lines from long before it cannot have named the invoice.
alter table ledger add names_version uuid not null default gen_random_uuid();  -- Changes with compared_names.
create index on invoice_names (name) where strong and name < ':';  -- All that a date or an amount could begin.
create index on transaction_clues (booked_on);
create index on customers (customer_id) where named_only and merged_into is null;

-- A large file's rows are noted as a few runs of ids, and each key once.
alter table changes add more_rows bigint not null default 0;  -- So many ids follow row_id.
create or replace function note_changes() returns trigger language plpgsql set search_path from current as $$
begin
    insert into changes (table_name, row_id, more_rows)
    select tg_table_name, lower(ids), upper(ids) - lower(ids) - 1
    from unnest((select range_agg(int8range(id, id + 1)) from touched)) ids;
    execute format(
        'insert into changes (table_name, key) '
        'select distinct %L, key from (select cast(%s as text) as key from touched) t where key is not null',
        tg_table_name, tg_argv[0]);
    return null;
end $$;
