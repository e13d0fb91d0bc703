import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

from roomprint.core.scratch import per_thread, zeros


class Owner:
    @per_thread
    def scratch(self, size):
        return zeros(size)


def test_scratch_is_kept_for_each_thread_and_goes_with_its_owner():
    owner = Owner()
    kept = weakref.ref(owner.scratch(3))
    assert owner.scratch(3) is kept()
    assert len(owner.scratch(5)) == 5
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(owner.scratch, 3).result() is not kept()
    del owner
    gc.collect()
    assert kept() is None
