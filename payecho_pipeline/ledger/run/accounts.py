"""Reading customers' accounts from Postgres."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import chain
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Row, bare_rows, sql
from payecho_pipeline.domain.acts import OUTCOMES, plan_in
from payecho_pipeline.domain.records import Instalment
from payecho_pipeline.ledger.groups import Groups
from payecho_pipeline.ledger.rules.account import Account, BankLine, Bill, Email, Logged, Reminder, Version


def read_accounts(
    connection: Connection, ids: Sequence[str], day: date, zone: ZoneInfo, *, waiting: bool = False
) -> list[Account]:
    """An account stands as of the day, or of a later one on which an event touched it.

    An export that no run has dated yet is left out, unless `waiting`: its bank file may be waiting too. So are
    the new lines that a night has linked before dating its imports, since they may pay such an export's invoices.
    """
    accounts = {customer_id: Account(customer_id, day, exists=False) for customer_id in ids}
    for customer_id, settled_on, forgotten in sql(
        connection,
        """
        select customer_id, greatest(settled_on, :day), forgotten
        from customers left join standings using (customer_id) where customer_id = any(:ids)
        """,
        ids=ids,
        day=day,
    ):
        accounts[customer_id] = Account(customer_id, settled_on, forgotten=forgotten, lists=partial(_lists, connection))

    earlier: dict[int, list[Version]] = defaultdict(list)
    for invoice_id, *version in sql(
        connection,
        """
        select i.id, m.dated_on, r.amount, r.status, r.paid_on, r.balance, r.disputed, r.disputed_amount, m.id,
            r.line
        from invoices i join earlier_versions v on v.table_name = 'invoices' and v.row_id = i.id
        join imports m on m.id = v.import_id, jsonb_populate_record(cast(null as invoices), v.record) r
        where i.customer_id = any(:ids) order by m.id
        """,
        ids=ids,
    ):
        earlier[invoice_id].append(Version(*version))
    for row in bare_rows(
        connection,
        """
        select customer_id, i.id, invoice_key, invoice_number, issued_on, due_on, amount, currency, applies_to, entity,
            discount_percent, discount_until, withholding_percent, instalments,
            dated_on, amount, status, paid_on, balance, disputed, disputed_amount, i.import_id, i.line
        from invoices i join imports m on m.id = i.import_id join customers using (customer_id)
        where customer_id = any(:ids)
        """,
        ids=ids,
    ):
        customer_id, invoice_id, schedule, versions = row[0], row[1], row[13], [Version._make(row[14:])]
        if invoice_id in earlier or not versions[0].seen_on:
            every = (*earlier[invoice_id], *versions)
            versions = [v if v.seen_on else v._replace(seen_on=day) for v in every if v.seen_on or waiting]
        if versions:
            parts = [Instalment(date.fromisoformat(on), Decimal(part)) for on, part in schedule] if schedule else ()
            accounts[customer_id].bills.append(Bill._make((*row[:13], parts, versions)))

    for row in bare_rows(
        connection,
        """
        select l.customer_id, t.id, t.line_key, t.transaction_id, t.booked_on, t.amount, t.currency, t.original_amount,
            t.original_currency, t.import_id, t.line, l.payer_id, l.likely, c.strong, c.weak, c.implied,
            c.is_return, c.claimants, c.exact, c.iban_key, c.name_key, r.receipt_id, d.kind, d.parts,
            array[c.iban_key, c.name_key] && array(select subject from latest_decisions where kind = 'ignore_payer'),
            c.strong <> '{}' and l.customer_id <> all(c.claimants) and exists (
                select from allocations a where a.bank_transaction_id = t.id and c.claimants && cast(array(
                    select a.customer_id union all
                    select m.customer_id from grouped_customers g join grouped_customers m using (group_id)
                    where g.customer_id = a.customer_id) as text[]) collate "C"),
            t.account, (
                select remitted from advised_receipts a join stored_messages m on m.id = a.message_row
                where exists (select from advised_receipts) and a.bank_transaction_id = t.id
                order by sent_at desc, message_id limit 1)
        from transaction_links l
        join bank_transactions t on t.id = l.bank_transaction_id join transaction_clues c using (bank_transaction_id)
        left join reversals r on r.debit_id = t.id left join latest_decisions d on d.subject = t.line_key
        where l.customer_id = any(:ids) and (:waiting or t.import_id <> all(array(
                select id from imports, unfinished_night where dated_on is null and id = any(imports)))
            or exists (select from earlier_versions where table_name = 'bank_transactions' and row_id = t.id))
        """,
        ids=ids,
        waiting=waiting,
    ):
        accounts[row[0]].lines.append(BankLine._make(row[1:]))

    for customer_id, row_id, invoice_id, channel, sent_at, responded_at, *rest in bare_rows(
        connection,
        """
        select i.customer_id, a.id, i.invoice_id, channel, sent_at, responded_at, case
            when outcome is distinct from 'opted_out'
                or i.customer_id = (select customer_id from aliases where alias = opted_out_by) then outcome
            else 'responded' end, promised_on, note, coalesce(dated_on, :day),
            promised_amount, a.entity
        from attempt_owners i join reported_attempts a using (id) join imports m on m.id = a.import_id
        where i.customer_id = any(:ids) order by sent_at, attempt_key
        """,
        ids=ids,
        day=day,
    ):
        days = sent_at.astimezone(zone).date(), responded_at and responded_at.astimezone(zone).date()
        accounts[customer_id].reminders.append(Reminder(row_id, invoice_id, channel, sent_at, *days, *rest))

    for act in sql(
        connection,
        """
        with concerning as (
            select i.customer_id, a.id from invoices i
            join activity a on a.about @> array[cast(i.invoice_key as text)] where i.customer_id = any(:ids)
            union
            select k.customer_id, a.id from aliases k join activity a on a.customer_id = k.alias
            where k.customer_id = any(:ids)
        )
        select c.customer_id, a.id, a.kind, a.about, a.happened_at, a.note, a.details,
            exists (select from aliases k where k.alias = a.customer_id and k.customer_id = c.customer_id) as is_theirs
        from concerning c join acts a using (id) where kind = any(:kinds) and not undone order by happened_at, id
        """,
        ids=ids,
        kinds=list(OUTCOMES),
    ):
        accounts[act.customer_id].logged.append(_logged(act, zone))

    for customer_id, *email in sql(
        connection,
        """
        with concerning as (
            select k.customer_id, m.id from aliases k join stored_messages m on m.filed_under = k.alias
            where k.customer_id = any(:ids)
            union
            select i.customer_id, m.id from invoices i join stored_messages m on m.invoices @> array[i.id]
            where exists (select from stored_messages) and i.customer_id = any(:ids) and kind = 'sent'
        )
        select customer_id, id, message_id, kind, sent_at, cast(sent_at at time zone :zone as date), invoices, drafted,
            ancestors, counterparts, address, case when kind = 'reply' and remitted is null then left(text, 2000) end
        from concerning join stored_messages using (id)
        where filed_under is not null and not withdrawn and kind in ('sent', 'reply', 'bounce')
        order by sent_at, message_id
        """,
        ids=ids,
        zone=zone.key,
    ):
        accounts[customer_id].mail.append(Email(*email))
    return list(accounts.values())


def read_group_accounts(
    connection: Connection, groups: Groups, ids: Sequence[str], day: date, zone: ZoneInfo, *, waiting: bool = False
) -> list[list[Account]]:
    """These customers' whole groups, each as of the latest day of any of its members."""
    wanted = groups.whole(ids)
    found = read_accounts(connection, list(chain(*wanted)), day, zone, waiting=waiting)
    accounts = {account.customer_id: account for account in found}
    for group in wanted:
        latest = max(accounts[each].day for each in group)
        for each in group:
            accounts[each].day, accounts[each].is_parent = latest, each in groups.parents
    return [[accounts[each] for each in group] for group in wanted]


def _lists(connection: Connection, import_id: int, invoice_id: int) -> bool:
    query = """
        select exists (
            select from import_rows where import_id = :id and table_name = 'invoices' and rows @> cast(:row as bigint))
    """
    return bool(sql(connection, query, id=import_id, row=invoice_id).scalar_one())


def _logged(act: Row, zone: ZoneInfo) -> Logged:
    details = act.details
    return Logged(
        act.id,
        act.about,
        act.happened_at,
        act.happened_at.astimezone(zone).date(),
        OUTCOMES[act.kind],
        act.note,
        act.is_theirs,
        details["channels"],
        details["reminded"],
        plan_in(details),
        details.get("attempt_id") or f"activity-{act.id}",
        details.get("address"),
    )
