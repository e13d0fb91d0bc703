import json

import pytest

from roomprint import RoomprintError
from roomprint.formats import read, scanners

A, B = "aa:bb:cc:00:00:01", "aa:bb:cc:00:00:02"


def terse(mac):
    return mac.upper().replace(":", "\\:")


def netsh(signal="Signal", percent="{}%"):
    return (
        f"Interface : Wi-Fi\r\n\r\nSSID 1 : {B}\r\n    Type : Infrastructure\r\n"
        f"    BSSID 1     : {A} \r\n         {signal}   : {percent.format(96)}\r\n"
        "         Load: 20 (8 %)\r\n\r\nSSID 2 : \r\n"
        f"    BSSID 1     : {B}\r\n         {signal}   : {percent.format(60)}\r\n"
    )


AIRPORT = "                 SSID BSSID             RSSI CHANNEL HT CC SECURITY\n"
OUTPUTS = [
    (
        "iw",
        f"BSS {A}(on wlan0) -- associated\n\tsignal: -52.00 dBm\n\tSSID: signal: -1 dBm\n\tBSS Load:\n"
        f"BSS {B} (on wlan0)\n\tsignal: 60/100\n",
    ),
    (
        "iwlist",
        f'wlan0  Scan completed :\n  Cell 01 - Address: {A.upper()}\n    ESSID:"Signal level=-1 dBm"\n'
        f"    Quality=58/70  Signal level=-52 dBm\n  Cell 02 - Address: {B}\n    Signal level=60/100\n",
    ),
    ("nmcli", f"{terse(A)}:80\n{terse(B)}:50\n"),
    (
        "nmcli",
        f"*:{terse(A)}:café\\: 🙂\\\\:Infra:6:130 Mbit/s:68:▂▄▆_:WPA2\n\n :{terse(B)}:42:Infra:11:54 Mbit/s:50:▂▄__:\n",
    ),
    (
        "nmcli",
        "IN-USE  BSSID              SSID     MODE   CHAN  RATE        SIGNAL  BARS  SECURITY\n"
        f"*       {A}  my home  Infra  6     130 Mbit/s  68      ▂▄▆_  WPA1 WPA2\n"
        f"        {B}  --       Infra  11    54 Mbit/s   50      ▂▄__  --\n",
    ),
    ("netsh", netsh()),
    ("netsh", netsh("Intensité", "{}\xa0%")),
    ("netsh", netsh("Sinyal", "%{}")),
    ("airport", AIRPORT + f"  café -1 6 🙂 {A} -52  36,+1   Y  US NONE\n       {B} -70  6       N  -- NONE\n"),
    (
        "Termux",
        json.dumps([{"bssid": mac, "frequency_mhz": 2412, "rssi": dbm} for mac, dbm in ((A, -52), (B, -70))], indent=2),
    ),
]


@pytest.mark.parametrize(("tool", "text"), OUTPUTS)
def test_output_is_parsed_and_recognised(save, tool, text):
    assert scanners.parse(text, tool) == {A: -52, B: -70}
    for encoding in ("utf-8", "utf-16", "cp850"):
        assert read(save(text.encode(encoding, "replace"), "saved")).dicts() == [{A: -52, B: -70}]


@pytest.mark.parametrize("between", ["", "\n", "Sat 23 May 14:05:09 UTC 2026\n"])
@pytest.mark.parametrize(("tool", "text"), OUTPUTS[:-1])
def test_appended_runs_are_scans(save, tool, text, between):
    text = text.replace("\n\n", "\n")
    assert read(save((between + text) * 3)).dicts() == [{A: -52, B: -70}] * 3


def test_a_run_starts_where_the_strength_goes_up(save):
    runs = [(1, 80), (2, 70), (3, 50)], [(4, 90), (1, 60), (2, 50)]
    text = "".join(f"{terse(A[:-1])}{last}:{signal}\n" for run in runs for last, signal in run)
    assert [[name[-1] for name in scan] for scan in read(save(text)).dicts()] == [["1", "2", "3"], ["1", "2", "4"]]
    assert len(read(save(OUTPUTS[-1][1] * 2))) == 2


def test_colours_of_a_terminal_are_ignored(save):
    assert read(save(f"\x1b[32m{terse(A)}\x1b[0m:\x1b[32m80\x1b[0m\n")).dicts() == [{A: -52}]


def test_scales_invert_the_tools_own_formulas():
    for dbm in range(-100, -39):
        assert scanners.to_dbm(100 - int(100 * abs(dbm + 40) / 60), "nmcli") == pytest.approx(dbm, abs=0.61)
    assert [scanners.to_dbm(percent, "windows") for percent in (0, 100)] == [-100, -50]
    assert scanners.to_dbm(70, "iwlist") == -40


@pytest.mark.parametrize("length", range(4, 48, 4))
def test_a_line_cut_short_is_skipped_with_a_message(caplog, length):
    line = " :{}:home:Infra:6:130 Mbit/s:80:▂▄▆_:WPA2\n"
    assert scanners.parse(line.format(terse(A)) + line.format(terse(B))[: length + 4], "nmcli") == {A: -52}
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AIRPORT + "home" + " " * 19 + "-52  36      Y  -- NONE\n", "without their BSSIDs.* location"),
        ('[{"bssid": "02:00:00:00:00:00", "frequency_mhz": 2412, "rssi": -50}]', "without their BSSIDs"),
        ('{"API_ERROR": "Location needs to be enabled"}', "Location needs to be enabled"),
        ("SSID 1 : home\n    Type : Infrastructure\n", "mode=bssid"),
        ("IN-USE  SSID  MODE   CHAN  SIGNAL\n*       home  Infra  6     70\n", "-f BSSID,SIGNAL"),
        (f"BSS {A}(on wlan0)\n\tfreq: 24", "both a BSSID and a signal"),
    ],
)
def test_refusals_name_the_cause(save, text, message):
    with pytest.raises(RoomprintError, match=f"saved.txt: .*{message}"):
        read(save(text, "saved.txt"))


def test_no_network_is_an_empty_scan():
    assert scanners.parse("", "iw") == scanners.parse("\n", "nmcli") == scanners.parse("[]", "Termux") == {}


def test_one_netsh_scan_may_list_an_address_under_several_networks(save):
    networks = (f"SSID {n} : net {n}\n    BSSID 1 : {A}\n         Signal : 96%\n" for n in range(1, 6))
    assert read(save("".join(networks))).dicts() == [{A: -52}]
