"""A real Home Assistant in a simulated house. It runs in Home Assistant's own Python, and takes orders from driver.py.

Only the radios and the network are stand-ins: simulated proxies feed the real Bluetooth manager.
"""

import asyncio
import json
import logging
import math
import random
import socket
import sys
import time
from importlib import import_module
from ipaddress import ip_address
from unittest.mock import AsyncMock, patch

import psutil
from aiohttp import ClientSession, ThreadedResolver
from bluetooth_adapters import BluetoothAdapters
from bluetooth_data_tools import get_cipher_for_irk
from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components import bluetooth, http, repairs
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers import selector
from homeassistant.helpers.service_info.hassio import HassioServiceInfo
from homeassistant.helpers.service_info.zeroconf import ZeroconfServiceInfo
from homeassistant.setup import async_setup_component

ROOM_METRES, COLUMNS = 4.0, 3
NOISE_DB, WALL_DB, WEAKEST = 4.0, 4.0, -97
LOST = 0.2  # of the advertisements in range


def keep_to_loopback(event, arguments):
    """Fails whatever would reach a real network, D-Bus or radio."""
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        peer, address = arguments[:2]
        if (event, peer.type, address) == ("socket.bind", socket.SOCK_STREAM, ("", 0)):
            return  # paho, before it connects
        if peer.family != socket.AF_INET or not ip_address(address[0]).is_loopback:
            raise RuntimeError(f"The simulated house must not use {address!r}.")


class NoAdapters(BluetoothAdapters):
    adapters, default_adapter = property(lambda _: {}), "hci0"


class Resolver(ThreadedResolver):
    real_close = ThreadedResolver.close


def stand_in_for_hardware():
    def on_loopback(hass, conf, *rest, make=http.make_server):
        return make(hass, conf | {"server_host": ["127.0.0.1"], "server_port": 0}, *rest)

    for target, stand_in in {
        "homeassistant.components.bluetooth.get_adapters": NoAdapters,
        "homeassistant.components.bluetooth.BleakSlotManager.async_setup": AsyncMock(),
        "homeassistant.components.usb.USBDiscovery.async_setup": AsyncMock(),
        "homeassistant.components.http.make_server": on_loopback,
        "homeassistant.components.http.async_get_source_ip": AsyncMock(return_value="127.0.0.1"),
        "homeassistant.helpers.aiohttp_client._async_make_resolver": lambda _: Resolver(),
        "habluetooth.manager.IS_LINUX": False,
    }.items():
        patch(target, stand_in).start()


class Proxy(bluetooth.BaseHaRemoteScanner):
    def hear(self, address, rssi, name, maker):
        self._async_on_advertisement(address, rssi, name, [], {}, maker, None, {}, bluetooth.MONOTONIC_TIME())


class House:
    """Its public coroutines are the orders."""

    def __init__(self, hass):
        self.hass, self.random = hass, random.Random(0)
        self.rooms, self.proxies, self.unplugs, self.devices = [], {}, {}, {}
        self.changes, self.deaf = [], set()
        hass.bus.async_listen("state_changed", self._note)

    async def build(self, rooms, interval=0.3, areas=None):
        """A proxy in each room, set up as ESPHome does it. A house that was built before keeps its registries.

        With `areas`, the `rooms` only name the proxies. Returns each one's source.
        """
        self.rooms, hass = rooms, self.hass
        for number, room in enumerate(rooms):
            source = f"D8:3B:DA:00:00:{number:02X}"
            entry = hass.config_entries.async_entry_for_domain_unique_id("proxy", source)
            if not entry:
                await hass.config_entries.async_add(entry := _entry("proxy", {}, f"{room} proxy", source))
            device = dr.async_get(hass).async_get_or_create(
                config_entry_id=entry.entry_id, identifiers={("proxy", source)}, name=entry.title
            )
            area = ar.async_get(hass).async_get_or_create(areas[room] if areas else room)
            dr.async_get(hass).async_update_device(device.id, area_id=area.id)
            self.proxies[room] = proxy = Proxy(source, entry.title, None, False)
            proxy.async_setup()
            self.unplugs[room] = bluetooth.async_register_scanner(
                hass, proxy, source_domain="proxy", source_config_entry_id=entry.entry_id, source_device_id=device.id
            )
        await hass.async_block_till_done()
        hass.async_create_background_task(self._advertise(interval), "advertising")
        return {room: proxy.source for room, proxy in self.proxies.items()}

    async def replay(self, address, scans, entity, motions=()):
        """Each scan is its start, its end and its levels by proxy. Returns the entity's state at each end."""
        began, states = time.monotonic(), []
        self.hass.async_create_background_task(self._replay_motions(began, motions), "motions")
        for start, end, levels in scans:
            await asyncio.sleep(began + start - time.monotonic())
            for proxy, level in levels.items():
                self.proxies[proxy].hear(address, round(level), "Replayed", {})
            await asyncio.sleep(began + end - time.monotonic())
            states.append(getattr(self.hass.states.get(entity), "state", None))
        return states

    async def unplug(self, room):
        del self.proxies[room]
        self.unplugs.pop(room)()

    async def cut_off(self, rooms):
        """These proxies hear nothing, but Home Assistant has not noticed that their connections are lost."""
        self.deaf = set(rooms)

    async def take_out(self, device):
        del self.devices[device]

    async def motion(self, room, state, platform="proxy", name="motion"):
        """Set the state of a room's motion sensor, which is made on first use."""
        sensor = er.async_get(self.hass).async_get_or_create(
            "binary_sensor", platform, f"{room} {name}", original_device_class="motion"
        )
        if not sensor.area_id:
            area = ar.async_get(self.hass).async_get_or_create(room)
            er.async_get(self.hass).async_update_entity(sensor.entity_id, area_id=area.id)
        self.hass.states.async_set(sensor.entity_id, state, {"friendly_name": f"{room} {name}"})

    async def set_state(self, entity, state):
        self.hass.states.async_set(entity, state)
        await self.hass.async_block_till_done()

    async def change_area(self, area, floor=None, **fields):
        if floor:
            fields["floor_id"] = fr.async_get(self.hass).async_create(floor).floor_id
        ar.async_get(self.hass).async_update(area, **fields)

    async def swap_areas(self, one, other):
        """Swap their names."""
        areas = ar.async_get(self.hass)
        first, second = areas.async_get_area(one).name, areas.async_get_area(other).name
        for area, name in (one, "Spare"), (other, first), (one, second):
            areas.async_update(area, name=name)

    async def delete_area(self, area):
        ar.async_get(self.hass).async_delete(area)

    async def device_of(self, entity):
        device = dr.async_get(self.hass).async_get(er.async_get(self.hass).async_get(entity).device_id)
        return {"id": device.id, "area": device.area_id, "link": device.configuration_url}

    async def hurry(self, module, **constants):
        """Shorten waits of the integration that a test cannot sit through."""
        vars(import_module(f"custom_components.roomprint.{module}")).update(constants)

    async def issues(self):
        issues = ir.async_get(self.hass).issues.values()
        return {
            issue.issue_id: [issue.translation_key, *issue.translation_placeholders.values()]
            for issue in issues
            if issue.domain == "roomprint"
        }

    async def repair(self, issue, answers):
        """Returns the form's text, and how the flow ended."""
        flows = repairs.repairs_flow_manager(self.hass)
        form = await flows.async_init("roomprint", context={"issue_id": issue})
        return form["description_placeholders"], (await flows.async_configure(form["flow_id"], answers))["type"]

    async def sign_in(self):
        """The front end's address, and an administrator's token for it."""
        user = await self.hass.auth.async_create_user("Owner", group_ids=["system-admin"])
        (port,) = (own.laddr.port for own in psutil.Process().net_connections() if own.status == psutil.CONN_LISTEN)
        url = f"http://127.0.0.1:{port}"
        refresh = await self.hass.auth.async_create_refresh_token(user, f"{url}/")
        return url, self.hass.auth.async_create_access_token(refresh)

    async def websocket(self, message):
        """Send a command as the front end does."""
        url, token = await self.sign_in()
        async with ClientSession() as session, session.ws_connect(f"{url}/api/websocket") as socket:
            for sent in {"type": "auth", "access_token": token}, message | {"id": 1}:
                await socket.receive()
                await socket.send_json(sent)
            return await socket.receive_json()

    async def place(self, device, room, address=None, irk=None, beacon=None, name=None, rotate=True):
        """Put a device somewhere in a room. One with an `irk` or a `beacon` takes a new random address."""
        maker = {}
        if irk or beacon:
            head = bytes([0x40 | self.random.randrange(64)]) + self.random.randbytes(2)
            cipher = get_cipher_for_irk(bytes.fromhex(irk) if irk else self.random.randbytes(16))
            address = (head + cipher.encryptor().update(bytes(13) + head)[-3:]).hex(":").upper()
            maker = {0x004C: bytes.fromhex(f"0215{beacon}c5" if beacon else "10050b1c0a0b0c")}
        address = address if rotate else self.devices[device][0]
        row, column = divmod(self.rooms.index(room), COLUMNS)
        x, y = (ROOM_METRES * (cell + self.random.uniform(0.25, 0.75)) for cell in (column, row))
        levels = {}
        for number, other in enumerate(self.rooms):
            down, across = divmod(number, COLUMNS)
            metres = math.hypot(x - ROOM_METRES * (across + 0.4), y - ROOM_METRES * (down + 0.6), 1)
            levels[other] = -55 - 22 * math.log10(metres) - WALL_DB * (abs(down - row) + abs(across - column))
        self.devices[device] = address, name, maker, levels
        return time.monotonic()

    async def heard(self):
        return all(bluetooth.async_address_present(self.hass, address, False) for address, *_ in self.devices.values())

    async def companion(self, name, beacon):
        """The sensor that the Companion app has for its transmitter."""
        owner = self.hass.config_entries.async_entries("proxy")[0].entry_id
        device = dr.async_get(self.hass).async_get_or_create(
            config_entry_id=owner, identifiers={("app", name)}, name=name
        )
        sensor = er.async_get(self.hass).async_get_or_create(
            "sensor", "mobile_app", "1_ble_emitter", device_id=device.id
        )
        self.hass.states.async_set(sensor.entity_id, "Transmitting", {"id": beacon})

    async def everywhere(self):
        """Thin the walls until every proxy hears every device."""
        for *_, levels in self.devices.values():
            loudest, weakest = max(levels.values()), min(levels.values())
            share = min((loudest + 88) / (loudest - weakest), 1)
            levels |= {room: loudest + share * (level - loudest) for room, level in levels.items()}

    async def flow(self, domain, source="user", data=None, **context):
        if source == "zeroconf":
            address = ip_address(data.pop("host"))
            data = ZeroconfServiceInfo(address, [address], hostname="server.local.", name="server", **data)
        elif source == "hassio":
            data = HassioServiceInfo(data, "roomprint", "local_roomprint", "1")
        flows = self.hass.config_entries.flow
        return _form(await flows.async_init(domain, context={"source": source} | context, data=data))

    async def options(self):
        return _form(await self.hass.config_entries.options.async_init(self._entry.entry_id))

    async def answer(self, flow, answers, options=False):
        flows = self.hass.config_entries.options if options else self.hass.config_entries.flow
        return _form(await flows.async_configure(flow, answers))

    async def waiting(self):
        flows = self.hass.config_entries.flow.async_progress_by_handler("roomprint")
        return {flow["context"]["source"]: flow["flow_id"] for flow in flows}

    async def add(self, domain, data, **more):
        await self.hass.config_entries.async_add(_entry(domain, data, domain, None, **more))

    async def remove(self, *domains):
        for entry in self.hass.config_entries.async_entries():
            if entry.domain in domains:
                await self.hass.config_entries.async_remove(entry.entry_id)

    async def set_up(self, domain, config):
        assert await async_setup_component(self.hass, domain, {domain: config})

    async def name_device(self, domain, name):
        (entry,), registry = self.hass.config_entries.async_entries(domain), dr.async_get(self.hass)
        await self.hass.async_block_till_done()
        for device in dr.async_entries_for_config_entry(registry, entry.entry_id):
            registry.async_update_device(device.id, name_by_user=name)

    async def delete_device(self, entity):
        dr.async_get(self.hass).async_remove_device(er.async_get(self.hass).async_get(entity).device_id)
        await self.hass.async_block_till_done()

    async def act(self, action, **data):
        await self.hass.services.async_call(*action.split("."), data, blocking=True)

    async def states(self):
        registry = er.async_get(self.hass)
        return {
            state.entity_id: {"state": state.state, "platform": entity and entity.platform, **state.attributes}
            for state in self.hass.states.async_all()
            for entity in [registry.async_get(state.entity_id)]
        }

    async def history(self, entity):
        return [(when, state) for when, id, state in self.changes if id == entity]

    async def diagnostics(self):
        module = import_module("custom_components.roomprint.diagnostics")
        return await module.async_get_config_entry_diagnostics(self.hass, self._entry)

    async def cpu(self):
        return time.process_time()

    @property
    def _entry(self):
        return self.hass.config_entries.async_entries("roomprint")[0]

    @core.callback
    def _note(self, event):
        old, new = event.data["old_state"], event.data["new_state"]
        if new and (not old or old.state != new.state):
            self.changes.append((time.monotonic(), new.entity_id, new.state))

    async def _replay_motions(self, began, motions):
        for second, room, state, name in motions:
            await asyncio.sleep(began + second - time.monotonic())
            await self.motion(room, state, name=name)

    async def _advertise(self, interval):
        noise = [None if self.random.random() < LOST else self.random.gauss(0, NOISE_DB) for _ in range(10_007)]
        drawn, due = 0, time.monotonic()
        while True:
            for address, name, maker, levels in self.devices.values():
                for room, proxy in self.proxies.items():
                    error = noise[(drawn := drawn + 1) % len(noise)]
                    if error is not None and room not in self.deaf and (rssi := int(levels[room] + error)) > WEAKEST:
                        proxy.hear(address, rssi, name, maker)
            due = max(due + interval, time.monotonic())
            await asyncio.sleep(due - time.monotonic())


def _entry(domain, data, title, unique_id, version=1):
    fixed = {"discovery_keys": {}, "minor_version": 1, "options": {}, "source": "user", "subentries_data": ()}
    return config_entries.ConfigEntry(
        domain=domain, data=data, title=title, unique_id=unique_id, version=version, **fixed
    )


def _form(result):
    fields = result["data_schema"].schema if result.get("data_schema") else {}
    return {name: result.get(name) for name in ("type", "flow_id", "step_id", "errors", "reason")} | {
        "suggested": {str(key): (key.description or {}).get("suggested_value") for key in fields},
        "options": {
            option["value"]: option["label"]
            for field in fields.values()
            if isinstance(field, selector.SelectSelector)
            for option in field.config["options"]
        },
    }


async def main(folder):
    stand_in_for_hardware()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await async_process_ha_core_config(hass, {})
    house = House(hass)
    for domain in ("homeassistant", "bluetooth", *hass.config_entries.async_domains()):
        assert await async_setup_component(hass, domain, {}), domain
    await hass.async_start()
    while line := await asyncio.to_thread(sys.stdin.readline):
        order, arguments, options = json.loads(line)
        try:
            reply = {"value": await getattr(house, order)(*arguments, **options)}
        except Exception as error:
            logging.getLogger("house").info("%s failed", order, exc_info=True)
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply, default=str), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    logging.basicConfig(level=logging.WARNING)
    logging.getLogger("house").setLevel(logging.INFO)
    asyncio.run(main(sys.argv[1]))
