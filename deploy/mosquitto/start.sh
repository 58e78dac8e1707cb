#!/bin/sh
# Runs Mosquitto, and has it read the logins again whenever they change. It then cuts off those that are gone.
# Arguments name further files of settings.
set -eu
umask 077

# The edge writes the rights of its inputs' devices as comments among the logins.
gather() {
    cat logins/* >data/passwords.new &&
        sed -n 's/^#acl //p' data/passwords.new | cat config/acl - >data/acl.new &&
        mv data/acl.new data/acl && mv data/passwords.new data/passwords
}

gather
while sleep 0.5 && kill -0 $$ 2>/dev/null; do
    if ! cat logins/* | cmp -s - data/passwords && gather; then
        kill -HUP $$
    fi
done &
cat config/mosquitto.conf "$@" >data/running.conf
exec mosquitto -c data/running.conf
