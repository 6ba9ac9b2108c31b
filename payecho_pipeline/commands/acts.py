"""What every act of a person goes through, and its undoing.

A command only decides which act to record. `apply_act` then brings the rest into line with the acts that stand, so
doing and undoing are the same code.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, wraps
from typing import Concatenate, ParamSpec

from sqlalchemy import Connection

from payecho_pipeline.commands.effects import apply_act
from payecho_pipeline.commands.events import at_length
from payecho_pipeline.commands.transaction import changing
from payecho_pipeline.db.connection import Lock, Row, reading, sql, writing
from payecho_pipeline.domain.acts import EDITABLE, Act, Signature
from payecho_pipeline.domain.errors import Overtaken, PayEchoError
from payecho_pipeline.ledger.activity import append, find_act
from payecho_pipeline.queries.activity import read_activity
from payecho_pipeline.settings import Settings

_ABOUT_ONE_THING = ("match", "unmatch", "dismiss", "assign_message", "dismiss_message")
Arguments = ParamSpec("Arguments")
Deciding = Callable[Concatenate[Connection, Settings, Arguments], Act | list[Act]]
Command = Callable[Concatenate[Settings, Signature, Arguments], int]


def command(
    *, news: bool = False, ledger: bool = True, lengthy: bool = False
) -> Callable[[Deciding[Arguments]], Command[Arguments]]:
    """Turns `decide(connection, settings, ...)` into `command(settings, signature, ...)`, which returns the id of
    its last act, or 0 if there was nothing to record.

    Without `ledger` it concerns conversations alone, and does not wait for a night. Events are queued behind one that
    is `lengthy`.
    """

    def wrap(decide: Deciding[Arguments]) -> Command[Arguments]:
        @wraps(decide)
        def perform(
            settings: Settings, signature: Signature, /, *given: Arguments.args, **named: Arguments.kwargs
        ) -> int:
            patience = signature.patience_seconds
            transaction = partial(changing, news=news) if ledger else partial(writing, first=Lock.CONVERSATIONS)
            with (
                at_length(settings, patience_seconds=patience) if lengthy else nullcontext(),
                transaction(settings, patience_seconds=patience) as connection,
            ):
                sent_before = "select id from activity where form_key = :key"
                if earlier := sql(connection, sent_before, key=signature.form_key).scalar():
                    return int(earlier)
                decided = decide(connection, settings, *given, **named)
                return _record(connection, settings, signature, decided if isinstance(decided, list) else [decided])

        return perform

    return wrap


def undo(settings: Settings, signature: Signature, activity_id: int) -> int:
    """Undoing an undo brings the first act back."""
    with reading(settings) as connection:
        act = first_act(connection, activity_id)
    undone = command(ledger=act.kind not in ("close", "decline"), lengthy="imports" in act.details)(undoing)
    return undone(settings, signature, activity_id)


def undoing(connection: Connection, _settings: Settings, activity_id: int) -> list[Act]:
    """Of an act and its edits at most one stands, so undoing an edit brings back what it replaced."""
    if find_act(connection, activity_id).undone:
        raise Overtaken(f"Activity {activity_id} has already been undone, so nothing changed.")
    first = first_act(connection, activity_id)
    other = sql(
        connection,
        """
        select * from acts where case when :restoring
            then kind = any(:editable) and not undone
                and coalesce(cast(details ->> 'original' as bigint), id) = :original
            else id = :replaced and undone end
        """,
        restoring=first.undone,
        editable=list(EDITABLE),
        original=first.details.get("original", first.id),
        replaced=first.details.get("replaces"),
    )
    return [_undo_of(act) for act in (*other, first)]


def first_act(connection: Connection, activity_id: int) -> Row:
    found = find_act(connection, activity_id)
    return find_act(connection, found.undoes) if found.undoes else found


def _undo_of(act: Row) -> Act:
    return Act("undo", act.customer_id, act.about, undoes=act.id)


def _record(connection: Connection, settings: Settings, signature: Signature, acts: list[Act]) -> int:
    for act in acts if signature.seen is not None else ():
        _refuse_if_overtaken(connection, act, signature)
    happened_at = settings.now()
    if signature.replaces:
        replaced = find_act(connection, signature.replaces)
        acts = [_edit_of(replaced, acts.pop())]
        _record(connection, settings, Signature(signature.by), [_undo_of(replaced)])
        happened_at = replaced.happened_at
    activity_id = 0
    for act in acts:
        signed = signature if act is acts[-1] else signature._replace(form_key=None)
        activity_id = append(connection, act, signed, happened_at)
        apply_act(connection, settings, first_act(connection, activity_id))
    return activity_id


def _refuse_if_overtaken(connection: Connection, act: Act, signature: Signature) -> None:
    kind = find_act(connection, act.undoes).kind if act.undoes else act.kind
    later = read_activity(
        connection,
        """a.id > :seen and (a.about && cast(:lines as text[]) or a.customer_id in (
            select k.alias from aliases k join aliases own using (customer_id) where own.alias = :customer_id))""",
        limit=1,
        seen=signature.seen,
        lines=list(act.about) if kind in _ABOUT_ONE_THING else [],
        customer_id=act.customer_id,
    )
    for told in later:
        whose = f" for {told['name']}" if told["name"] else ""
        raise Overtaken(
            f"Nothing was saved, because the page is out of date. {told['by']} has recorded this since{whose}: "
            f"{told['summary']} Reload the page, and check whether yours is still needed."
        )


def _edit_of(old: Row, new: Act) -> Act:
    """It keeps what the form does not show: whose it was, the address of that day, and the message it came from."""
    if old.undone:
        raise Overtaken(f"Activity {old.id} has since been undone or edited, so nothing was saved. Reload the page.")
    if old.kind not in EDITABLE or (old.kind == "hold") != (new.kind == "hold"):
        raise PayEchoError("An edit cannot turn a hold into anything else, or the reverse. Undo it, and log the other.")
    kept = {name: old.details[name] for name in ("turn", "attempt_id") if name in old.details}
    if new.details.get("channels") == old.details.get("channels", [])[:1]:
        kept |= {"address": old.details.get("address")}
        kept |= {"channels": old.details["channels"]} if new.kind == old.kind else {}
    kept |= {"replaces": old.id, "original": old.details.get("original", old.id)}
    return Act(new.kind, old.customer_id, old.about if old.kind == "hold" else new.about, {**new.details, **kept})
