#!/bin/sh
# Asks the engine to `restart` this checkout's services, or for their `log`.
cd "$(dirname "$0")" || exit
rm -f services.asked services.answer
echo "${1:-restart}" > services.asked
until [ -e services.answer ]; do sleep 0.1; done
tail -n +2 services.answer
exit "$(head -n 1 services.answer)"
