"""Wi-Fi on macOS."""

import errno

from roomprint.core.errors import RoomprintError
from roomprint.core.names import emitter_id
from roomprint.scanner.base import NotNow, Radio


class CoreWlan(Radio):
    def __init__(self) -> None:
        try:
            import CoreLocation
            import CoreWLAN
        except ImportError as error:
            raise RoomprintError("CoreWLAN needs macOS and PyObjC. Choose another --radio, or reinstall.") from error
        self._adapter = CoreWLAN.CWWiFiClient.sharedWiFiClient().interface()
        if self._adapter is None:
            raise RoomprintError("This Mac has no Wi-Fi adapter. Try --radio bluetooth.")
        # macOS shows BSSIDs only to a program that may know the location. Asking for it lists Python in the settings.
        self._location = CoreLocation.CLLocationManager.alloc().init()
        self._location.startUpdatingLocation()

    def scan(self) -> dict[str, float]:
        networks, error = self._adapter.scanForNetworksWithName_error_(None, None)
        if networks is None:
            failure = NotNow if error.code() == errno.EBUSY else RoomprintError
            raise failure(f"macOS could not scan: {error.localizedDescription().rstrip('.')}. {self.if_silent}")
        heard = {emitter_id(network.bssid()): float(network.rssiValue()) for network in networks if network.bssid()}
        if networks and not heard:
            raise RoomprintError(
                "macOS hides BSSIDs from programs that may not know the location. In System Settings > Privacy & "
                "Security > Location Services, allow Python or your terminal, and try again. If neither is listed, "
                "this Python may not ask: install roomprint with python.org's signed build, or use --radio bluetooth."
            )
        return heard
