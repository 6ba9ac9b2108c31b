"""Keeping the drafts equal to today's advice.

Each change is noted before it is made and confirmed after, and each pass starts from what is really there. So a kill
neither doubles nor loses a draft.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from imapclient import IMAPClient
from sqlalchemy import Connection

from payecho_pipeline.advice.emails import Email, advised_emails
from payecho_pipeline.commands.mailbox import attempt, read_mailbox
from payecho_pipeline.db.connection import Lock, Row, reading, sql, writing
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.domain.progress import in_batches
from payecho_pipeline.ingest.mailbox.folders import drafts_folder
from payecho_pipeline.ingest.mailbox.letters import Letter, Seen, Written, addresses_in, look_at, write_letter
from payecho_pipeline.ingest.mailbox.trays import Copy, DraftFiles, DraftsFolder, Tray
from payecho_pipeline.ledger.run.unfinished import night_notices
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say

log = logging.getLogger(__name__)
_BATCH = 50
_CLOCKS_DIFFER = timedelta(minutes=10)


@dataclass
class Drafted:
    placed: int = 0
    withdrawn: int = 0
    waiting: int = 0  # Placed earlier, and still right.
    edited: int = 0
    sent_or_deleted: int = 0
    without_address: int = 0
    fault: str | None = None


class _Found(NamedTuple):
    copy: Copy
    seen: Seen


def refresh_drafts(settings: Settings, *, add: bool = True) -> Drafted:
    """In the mailbox or, without one, as files. Without `add`, drafts are only withdrawn."""
    done = Drafted()

    def in_mailbox(client: IMAPClient) -> None:
        tray = DraftsFolder(client, drafts_folder(client, settings.mail), str(settings.mail.account))
        _reconcile(settings, tray, done, add=add)

    # First the mail: a draft that was just sent, or an answer, changes the advice.
    done.fault = read_mailbox(settings, news=True).fault
    if not done.fault:
        with writing(settings, Lock.MAILBOX):
            if settings.mail.has_drafts:
                done.fault = attempt(settings, "drafts", in_mailbox)
            else:
                _reconcile(settings, DraftFiles(settings.home), done, add=add)
    return done


def withdraw_files(settings: Settings) -> Drafted:
    """Files are written only on request, but one that is out of date goes without being asked."""
    done, files = Drafted(), DraftFiles(settings.home)
    if files.paths():
        with writing(settings, Lock.MAILBOX):
            _reconcile(settings, files, done, add=False)
    return done


def _reconcile(settings: Settings, tray: Tray, done: Drafted, *, add: bool) -> None:
    with reading(settings) as connection:
        ledger_id = sql(connection, "select id from ledger").scalar_one()
        unfinished = night_notices(connection)
        emails = list(advised_emails(connection, settings))
    wanted = {each.advice: each for each in emails if addresses_in(each.address)}
    found = [_Found(copy, look_at(copy.raw, ledger_id)) for copy in tray.copies()]
    rows = _rows(settings, tray.place, [each.seen.draft_id for each in found], list(wanted))
    states = _states(rows, found, wanted)
    _record(settings, tray.place, states, list(wanted))

    # A draft without a row is that of a forgotten customer, or newer than the backup that was restored.
    stale = [
        copy.key
        for copy, seen in found
        if seen.draft_id and seen.untouched and states.get(seen.draft_id, "withdrawn") == "withdrawn"
    ]
    tray.remove(stale)
    done.withdrawn += len(stale)

    customers: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if states[row.draft_id] == "edited" or row.advice in wanted:
            customers[states[row.draft_id]].add(row.customer_id)
    settled = customers["placed"] | customers["edited"] | customers["gone"]
    done.waiting, done.edited = len(customers["placed"]), len(customers["edited"])
    done.sent_or_deleted = len(settled) - done.waiting - done.edited
    done.without_address = len(emails) - len(wanted)
    if add and unfinished:
        log.warning("No draft was added. %s", say(unfinished[0]))
    elif add:
        for batch in in_batches([e for e in wanted.values() if e.customer_id not in settled], _BATCH, "Placing drafts"):
            done.placed += _place(settings, tray, ledger_id, batch)


def _rows(settings: Settings, place: str, ids: Sequence[str | None], advice: Sequence[str]) -> Sequence[Row]:
    query = """
        select draft_id, coalesce(merged_into, customer_id) as customer_id, advice, wording, state, recipients,
            subject, placed_at
        from mail_drafts left join customers using (customer_id)
        where draft_id = any(cast(:ids as text[])) or place = :place and (
            state in ('placing', 'placed', 'edited') or state = 'gone' and advice = any(cast(:advice as text[])))
    """
    with reading(settings) as connection:
        return sql(connection, query, place=place, ids=ids, advice=advice).all()


def _states(rows: Sequence[Row], found: Sequence[_Found], wanted: Mapping[str, Email]) -> dict[str, str]:
    copies: dict[str | None, list[_Found]] = defaultdict(list)
    for each in found:
        if not each.copy.deleted:
            copies[each.seen.draft_id].append(each)
    states = {}
    for row in rows:
        if own := copies[row.draft_id]:
            is_current = row.advice in wanted and row.wording == wanted[row.advice].wording
            standing = "placed" if is_current and row.state != "withdrawn" else "withdrawn"
            states[row.draft_id] = standing if all(each.seen.untouched for each in own) else "edited"
        elif row.state != "withdrawn" and any(_took_its_place(each, row) for each in copies[None]):
            states[row.draft_id] = "edited"
        else:  # One that never arrived is placed anew.
            states[row.draft_id] = "withdrawn" if row.state in ("placing", "withdrawn") else "gone"
    # A person's version stands for the customer, and PayEcho's must not be sent as well.
    editing = {row.customer_id for row in rows if states[row.draft_id] == "edited"}
    return states | {
        r.draft_id: "withdrawn" for r in rows if r.customer_id in editing and states[r.draft_id] == "placed"
    }


def _took_its_place(other: _Found, row: Row) -> bool:
    """Some mail programs save an edited draft with a new Message-ID, and without the headers that they do not know."""
    alike = other.seen.subject == row.subject or not other.seen.recipients.isdisjoint(row.recipients)
    return alike and bool(other.copy.saved_at >= row.placed_at - _CLOCKS_DIFFER)


def _record(settings: Settings, place: str, states: Mapping[str, str], advice: Sequence[str]) -> None:
    with writing(settings, Lock.ADVICE) as connection:
        sql(
            connection,
            """
            update mail_drafts d set state = found.state, place = :place,
                outdated = advice not in (select unnest(cast(:advice as text[])))
            from unnest(cast(:ids as text[]), cast(:states as text[])) found (draft_id, state)
            where d.draft_id = found.draft_id and (d.state <> found.state or place <> :place or d.state = 'edited')
            """,
            place=place,
            advice=advice,
            ids=list(states),
            states=list(states.values()),
        )


def _place(settings: Settings, tray: Tray, ledger_id: str, emails: Sequence[Email]) -> int:
    drafts = _note_drafts(settings, tray, ledger_id, emails)
    for customer_id, draft in drafts.items():
        tray.put(customer_id, draft)
    placed = {draft.draft_id: "placed" for draft in drafts.values()}
    _record(settings, tray.place, placed, [email.advice for email in emails])
    return len(drafts)


def _note_drafts(settings: Settings, tray: Tray, ledger_id: str, emails: Sequence[Email]) -> dict[str, Written]:
    """By customer. `forget` takes the same lock, so nothing is noted of a customer after it."""
    drafts, pdfs = {}, {email.customer_id: _pdfs(email) for email in emails}
    with writing(settings, Lock.ADVICE) as connection:
        for email in emails:
            letter = _letter(connection, settings, email)._replace(pdfs=pdfs[email.customer_id])
            draft = write_letter(letter, ledger_id, settings.now(), as_file=isinstance(tray, DraftFiles))
            noted = sql(
                connection,
                """
                insert into mail_drafts (
                    draft_id, customer_id, invoice_keys, place, advice, wording, state, recipients, subject)
                select :id, customer_id, array(select invoice_key from invoices where id = any(:invoices) order by 1),
                    :place, :advice, :wording, 'placing', :recipients, :subject
                from customers where customer_id = :customer and not forgotten
                """,
                id=draft.draft_id,
                customer=email.customer_id,
                invoices=email.invoice_ids,
                place=tray.place,
                advice=email.advice,
                wording=email.wording,
                recipients=letter.recipients,
                subject=draft.subject,
            )
            if noted.rowcount:
                drafts[email.customer_id] = draft
    return drafts


def _pdfs(email: Email) -> dict[str, bytes]:
    if not email.enclosure:
        return {}
    from payecho_pipeline.documents.statement import statement_pdf  # Slow to import, and most runs never need it.

    pdf = statement_pdf(*email.enclosure)
    return {pdf.name: pdf.content}


def _letter(connection: Connection, settings: Settings, email: Email) -> Letter:
    query = """
        select message_id, subject, ancestors from customer_messages m
        where customer_id = :id and kind = 'sent' and (drafted <> '{}' or exists (
            select from invoices i where i.id = any(m.invoices) and i.due_on < cast(m.sent_at as date)))
        order by sent_at desc limit 1
    """
    letter = Letter(settings.mail.sender, addresses_in(email.address), email.subject, email.text)
    if last := sql(connection, query, id=email.customer_id).first():
        keeps_its_own = email.is_final or not last.subject  # A final notice must not look like one more answer.
        subject = letter.subject if keeps_its_own else say(Phrase("draft.in_thread", {"subject": last.subject}))
        return letter._replace(subject=subject, ancestors=[last.message_id, *last.ancestors])
    return letter
