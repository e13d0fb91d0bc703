"""Health's answer to an emitter that was moved."""

import time

from roomprint.store.knowledge.emitters import Emitters


def test_health_names_a_moved_signal_source_and_takes_the_owners_word_for_it(admin, home, flat, wait_for):
    moved, beside = flat.emitters[0], flat.emitters[8]
    scans = [flat.scan(room) for room in flat.rooms * 3 for _ in range(12)]
    start = time.time() - 5 * len(scans)
    sent = [{"device": "phone", "time": start + 5 * n, "wifi": s | {moved: s[beside]}} for n, s in enumerate(scans)]
    home.call("POST", "scans", sent)
    admin.go("Health")
    admin.sees(f"Louder or fainter than it was: {moved}")
    admin.press("It was moved")
    assert start < wait_for(lambda: Emitters(home.store).all().get(moved)).moved <= time.time()
    assert "changed" not in {found["kind"] for found in home.get("model/check")["findings"]}
