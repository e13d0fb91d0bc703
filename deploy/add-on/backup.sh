#!/bin/sh
# Home Assistant's backups hold the database as backup.db, so that the server need not stop for them.
# During a backup of the running add-on, that is a consistent copy. At other times it is a second name of the database
# itself, since the Supervisor runs no command before it backs up an add-on that is stopped.
set -eu
umask 077
mkdir -p "$ROOMPRINT_DATA"
cd "$ROOMPRINT_DATA"

link() {
    touch roomprint.db
    ln -f roomprint.db backup.db
}

case $1 in
begin)
    roomprint site backup --output snapshot.db
    mv snapshot.db backup.db
    ;;
end)
    link
    ;;
restore)
    if [ -e backup.db ] && [ ! -e roomprint.db ]; then
        mv backup.db roomprint.db
    fi
    link
    ;;
esac
