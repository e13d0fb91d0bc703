import subprocess
import sys

SCRIPT = """
import gc, numba, roomprint
from roomprint.learning import precompile
from roomprint.simulation import Building

def compiled():
    return {(k, len(k.signatures)) for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher
            and k.__module__.startswith("roomprint") and k.signatures}

for part in precompile.PARTS:
    precompile.compile_part(part)
ahead = compiled()
building = Building(3, 30)
roomprint.fit(building.survey(2, 3)).track(building.walk(5))
assert compiled() == ahead, compiled() - ahead
"""


def test_what_is_compiled_ahead_is_all_that_fitting_and_tracking_need():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
