"""What the real Hindsight holds, read over plain HTTP so that nothing of PayEcho's stands between."""

from collections import Counter

import httpx


def client(settings):
    headers = {"Authorization": f"Bearer {settings.hindsight_api_key}"}
    return httpx.Client(base_url=f"{settings.hindsight_url}/v1/default/banks", headers=headers, timeout=60)


def held(books):
    """How often each bank of this ledger holds each text."""
    ((ledger_id,),) = books.query("select id from ledger")
    with client(books.settings) as server:
        banks = server.get(str(server.base_url).rstrip("/"), params={"q": ledger_id, "limit": 1000}).json()["banks"]
        return Counter(
            (bank["bank_id"], memory["text"])
            for bank in banks
            for memory in server.get(f"/{bank['bank_id']}/memories/list", params={"limit": 5000}).json()["items"]
        )


def wanted(books):
    return Counter(map(tuple, books.query("select bank_id, narrative from outcomes where narrative is not null")))


def differences(books):
    have, want = held(books), wanted(books)
    return {
        "duplicate": sum(count - want[key] for key, count in have.items() if count > want[key] > 0),
        "missing": sum((want - have).values()),
        "stale": sum(count for key, count in have.items() if key not in want),
    }


EXACT = {"duplicate": 0, "missing": 0, "stale": 0}
