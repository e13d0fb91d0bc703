import pytest

from roomprint import RoomprintError
from roomprint.formats import read_detections

TABLE = "time,sensor,state\n1700000005,den,off\n1700000000,den,on\n1700000002,AA-BB-CC-00-00-01,on\n"
CHANGES = [(1700000000, "den", True), (1700000002, "aa:bb:cc:00:00:01", True), (1700000005, "den", False)]


def changes(source):
    found = read_detections(source)
    return list(zip(found.time, found.sensor, found.on, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "Motion, May\n\n" + TABLE.replace(",", ";").replace("on", "ON").replace("time", "Timestamp"),
        TABLE.replace("off", "0").replace("on", "1"),
        TABLE * 2,
    ],
)
def test_changes_come_in_order_of_time(save, text):
    assert changes(save(text)) == CHANGES
    assert changes(read_detections(save(text))) == CHANGES


def test_home_assistants_history(save, caplog):
    rows = [("binary_sensor.den", "on"), ("binary_sensor.den", "unavailable"), ("sensor.lux", 0), ("sensor.lux", 9.5)]
    history = "".join(f"{entity},{state},2023-11-14T22:13:2{n}.500Z\n" for n, (entity, state) in enumerate(rows))
    assert changes(save("entity_id,state,last_changed\n" + history)) == [
        (1700000000.5, "binary_sensor.den", True),
        (1700000001.5, "binary_sensor.den", False),
    ]
    assert "Left out 'sensor.lux'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,sensor\n1,den\n", "'state' is missing"),
        ("time,sensor,state\n", "no detections"),
        (TABLE.replace("off", "ajar"), "row 2: .* 'ajar', which is not on or off"),
        ("time,sensor,state\n1,den,21.5\n", "row 2: .* not on or off"),
        (TABLE + ",den,on\n", "row 5: .* needs its time"),
        (TABLE + "1700000009,,on\n", "row 5: .* needs its sensor"),
    ],
)
def test_refusals(save, text, message):
    with pytest.raises(RoomprintError, match=message):
        read_detections(save(text))
