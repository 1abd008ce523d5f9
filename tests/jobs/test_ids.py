import base64
import struct
import uuid

import pytest

from spotdrill.history import events
from spotdrill.history.ids import IdFinder
from spotdrill.history.ledger import Ledger

ID, MESSAGE = "6aaf4295-91a0-4c1b-baff-393d31b0939d", "0b9e1c52-7d3e-4f60-8a11-5c2d9e7f4a33"


def finder_of(id, *items):
    finder = IdFinder(Ledger(history=[events.JobSent(0, id, items), events.Enqueued(0, MESSAGE, "jobs", (id,))]))
    if not id.startswith("job-"):
        finder.add(id)
    return finder


@pytest.mark.parametrize(
    ("id", "text"),
    [
        (ID, f"uploads/{ID}.png"),
        (ID, ID.upper()),
        (ID, f"key={uuid.UUID(ID).hex}"),
        (ID, (struct.pack(">i", 16) + uuid.UUID(ID).bytes).decode("latin-1")),
        (ID, base64.b64encode(f'{{"id": "{ID}"}}'.encode()).decode()),
        ("123456789", '{"N":"123456789"}'),
        ("123456789", struct.pack(">ii", 4, 123456789).decode("latin-1")),
        ("123456789", struct.pack(">iq", 8, 123456789).decode("latin-1")),
        ("ord_Xk+9z", "stored order#ord_Xk+9z.json"),
        ("job-0000000a", f"processed {MESSAGE}"),
        ("job-0000000a", f"job-0000000a came in {MESSAGE}"),
    ],
)
def test_job_is_found_once_however_it_is_spelt(id, text):
    assert finder_of(id).ids_in_payload(text) == (id,)


@pytest.mark.parametrize(
    ("id", "text"),
    [(ID, str(uuid.UUID(int=1))), ("123456789", "1234567890 9123456789"), ("ord_123", "ord_1234"), ("7", "stored 7")],
)
def test_what_only_looks_like_an_id_is_not_one(id, text):
    assert finder_of(id).ids_in_payload(text) == ()


def test_message_id_does_not_hide_the_items_of_a_packed_body():
    packed = base64.b64encode(b'{"item": "item-0000000b"}').decode()
    assert "item-0000000b" in finder_of("job-0000000a", "item-0000000b").ids_in_payload(f"{MESSAGE} {packed}")
