"""The process that refits one site. Apart from the server, it cannot stall it, and gives its memory back."""

import json
import os
import sys

from roomprint.core.errors import RoomprintError

EXPLAINED = 2  # the exit code for a failure that it has recorded, or that will pass


def main() -> None:
    order = json.load(sys.stdin)  # not arguments, which would show the database's password to every user
    if sys.platform != "win32":
        os.nice(19 if order["from_use"] else 10)
    from roomprint.learning.sites import learn_from_use, refit  # only now, since importing is work too
    from roomprint.store import Store

    try:
        with Store(order["folder"], order["url"]) as store:
            if (model := (learn_from_use if order["from_use"] else refit)(store.site(order["site"]))) is not None:
                model.warm_up()  # so that the server finds the kernels compiled
    except RoomprintError as error:
        print(error, file=sys.stderr)
        sys.exit(EXPLAINED)


if __name__ == "__main__":
    main()
